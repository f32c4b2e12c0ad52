"""`verify`."""

import sys

import click

from contagraph.commands.options import format_option, with_settings
from contagraph.errors import ContagraphError
from contagraph.settings import Settings


@click.command()
@format_option
@with_settings("servers")
def verify(settings: Settings, form: str | None) -> None:
    """Recompute every risk from the stored graph, and list those that differ.

    It uses the model settings that the workers stored. They wait while it reads.
    """
    from contagraph.connections import open_database
    from contagraph.output import counted, print_table, progress, say
    from propagation.model import Model
    from propagation.verifying import Difference, differences
    from storage.reading import read_graph
    from storage.roster import read_roster

    with open_database(settings) as database, progress("Reading the graph"):
        roster = read_roster(database)
        if not roster or not roster.model:
            raise ContagraphError("No worker has written to this store yet, so there is nothing to verify.")
        graph = read_graph(database, still=True)
    wrong = differences(graph, Model.from_json(roster.model))
    print_table({name: [getattr(row, name) for row in wrong] for name in Difference._fields}, form)
    checked = counted(len(graph.people), "risk")
    say(
        f"{len(wrong):,} of {checked} differ. Restart a worker to mend them."
        if wrong
        else f"Checked {checked}: all are right."
    )
    if wrong:
        sys.exit(1)


COMMANDS = [verify]
