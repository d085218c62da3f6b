"""The answers behind one side's samples of one document, and when to ask for them again."""

from collections.abc import Collection

from grader.core.calls import Call
from grader.core.chat import Repair
from grader.models.summarisers import ModelName
from grader.sample.answers import Answers
from grader.sample.cache import CacheEntry
from grader.sample.paid_calls import PaidCalls
from grader.sample.stored_summaries import records_repairs, restored

Asked = tuple[str, int]  # the hash of a request, and the sample's index


class Receipts:
    def __init__(self, source: ModelName, answers: Answers, paid_calls: PaidCalls) -> None:
        self.entries: dict[Asked, CacheEntry] = {}
        self._source = source
        self._answers = answers
        self._paid_calls = paid_calls

    def repairs(self) -> dict[str, Repair]:
        """Gives what the model refused of the requests, by name."""
        answers = map(restored, self.entries.values())
        return {repair.name: repair for answer in answers for repair in answer.repairs}

    def calls(self) -> dict[int, tuple[Call, ...]]:
        """Gives the recorded calls behind each sample, by its index."""
        entries = self.entries.items()
        return {index: calls for (_, index), e in entries if (calls := restored(e).calls)}

    def renew_unrecorded(self) -> bool:
        """Has the cached answers asked for again that do not say what the model refused."""
        unrecorded = [asked for asked, entry in self.entries.items() if not records_repairs(entry)]
        for asked in unrecorded:
            self._answers.renew(self._source, asked)
        return bool(unrecorded)

    def older_than(self, head: "Receipts") -> list[Asked]:
        """Finds the answers that were given in an earlier run than any of head's."""
        if calls := self.calls():
            older = self._calls_older_than(head)
            return [
                asked
                for asked in self.entries
                if any(call.receipt in older for call in calls.get(asked[1], ()))
            ]
        since = min((entry.run for entry in head.entries.values()), default=0)
        return [asked for asked, entry in self.entries.items() if entry.run < since]

    def renew_older_than(self, head: "Receipts") -> None:
        for receipt in self._calls_older_than(head):
            self._paid_calls.renew(receipt)
        for asked in self.older_than(head):
            self._answers.renew(self._source, asked)

    def discard(self, snapshots: Collection[str] | None = None) -> None:
        """Takes the answers of these snapshots, or else all, out of the cache."""
        for asked, entry in self.entries.items():
            if snapshots is None or entry.snapshot in snapshots:
                self._answers.discard(self._source, asked)

    def _calls_older_than(self, head: "Receipts") -> set[str]:
        """Leaves out the calls that both sides share, which cannot set them apart."""
        old, new = (
            {call.receipt: call.run for calls in side.calls().values() for call in calls}
            for side in (self, head)
        )
        since = min((run for receipt, run in new.items() if receipt not in old), default=0)
        return {receipt for receipt, run in old.items() if receipt not in new and run < since}
