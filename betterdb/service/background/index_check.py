"""Checks the local indexes once a month."""

from betterdb.host.events import log_fault
from betterdb.host.files import write_atomically
from betterdb.service.context import Context
from betterdb.store.module_index import ModuleIndex
from betterdb.upkeep import repair

_CALENDAR_S = 60.0


def check_indexes_monthly(context: Context) -> None:
    """Repair the local indexes after each monthly upkeep. They are this service's files, which no worker can check."""
    if context.stopping.wait(_CALENDAR_S):
        return
    checked = context.home.folder("indexes") / "checked"
    due = str(context.store.runs.last_due().get("monthly")).encode()
    if not checked.exists() or checked.read_bytes() != due:
        index_faults = repair.index_faults(context.store, context.indexes, context.store.memories.partitions())
        if index_faults:
            log_fault("indexes_repaired", memories=len(index_faults))
            context.store.transact(lambda transaction: context.store.changes.add(transaction, index_faults))
        if isinstance(index := context.indexes.vectors, ModuleIndex) and index.fault():
            index.rebuild()
        write_atomically(checked, due, durable=False)
