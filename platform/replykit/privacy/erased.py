"""The customers who were erased, kept as digests so that no later import brings them back."""

from dataclasses import dataclass

from replykit.privacy.redaction import customer_digest
from replykit.workspace import Workspace, read_stored, write_stored

FORMAT = 1
FILE = "erased.json"


@dataclass(frozen=True)
class Erased:
    customers: frozenset[str] = frozenset()  # as in `Chat.customer`

    @classmethod
    def read(cls, workspace: Workspace) -> Erased:
        if not (workspace.root / FILE).exists():
            return cls()
        return cls(frozenset(read_stored(workspace.root / FILE, FORMAT)["customers"]))

    @classmethod
    def add(cls, workspace: Workspace, customer: str) -> None:
        with workspace.lock("erased"):
            write_stored(
                workspace.root / FILE, FORMAT, {"customers": sorted({*cls.read(workspace).customers, customer})}
            )

    def holds(self, customer_id: str | None) -> bool:
        """By the team's own id for the customer."""
        return bool(self.customers and customer_id) and customer_digest(customer_id or "") in self.customers
