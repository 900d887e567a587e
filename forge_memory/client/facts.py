"""One user's facts."""

import builtins
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from forge_memory.client.backends.base import Backend, call
from forge_memory.core.fact_records import Fact, FactContext, FactEvent, FactExplanation
from forge_memory.core.records import Receipt
from forge_memory.engine.requests import facts as requests
from forge_memory.engine.requests.base import Answer
from forge_memory.facts.intake import Fields, Moment


class Facts:
    """What is stated about one `user` or, with no user, about the skill's world. Get it from `Memory.facts`.

    Behind the gate, `remember`, `correct` and `forget` only propose. A reviewer's calls (`confirm`,
    `archive`, `restore`, `link`, `approve`, `reject`) raise `AccessError` there, and with an agent's token.
    """

    def __init__(self, backend: Backend, handle: requests.FactsHandle) -> None:
        self._backend, self._handle = backend, handle
        self.user = handle.user

    def remember(self, text: str, **fields: Unpack[Fields]) -> Fact:
        """Log a statement.

        Args:
            text: One statement.
            **fields: What else is known of it, such as its `key`, `value` and `source`. An `id` makes a
                retry safe.

        Returns:
            The fact that it belongs to. Noise, such as "ok", and a packet that is fed back come back
            `rejected` and are not stored.

        Raises:
            ConflictError: The id is stored with other content.
        """
        return self._call(requests.Remember, **fields, text=text)

    def remember_many(self, facts: Iterable[Mapping[str, Any]]) -> builtins.list[Fact]:
        """Log up to 10,000 statements in one transaction.

        Args:
            facts: Mappings of `text` and the fields of `remember`.

        Returns:
            A fact for each, in order.

        Raises:
            InvalidInputError: One is malformed, so none was stored.
        """
        return self._call(requests.RememberMany, facts=facts)

    def correct(self, fact_id: str, text: str, **fields: Unpack[Fields]) -> Fact:
        """Say that a fact was never true, and what is.

        Args:
            fact_id: The wrong fact.
            text: What is true.
            **fields: As for `remember`. Those left out are taken from the wrong fact, as are its links,
                but not a value that the text no longer gives, nor any doubt about it.

        Returns:
            The new fact.

        Raises:
            NotFoundError: There is no such fact.
            ConflictError: It is only proposed.
        """
        return self._call(requests.Correct, **fields, text=text, fact=fact_id)

    def search(
        self,
        query: str = "",
        *,
        valid_at: Moment | None = None,
        known_at: Moment | None = None,
        limit: int = 10,
        history: bool = False,
        key: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        entity: str | None = None,
        session: str | None = None,
        since: Moment | None = None,
    ) -> builtins.list[Fact]:
        """Find facts by words and by meaning.

        Args:
            query: With none, the newest come first.
            valid_at: What was true at this time.
            known_at: As it was believed at this time.
            limit: The most to return.
            history: Add all that were ever believed.
            key, kind, tag, entity, session: Only facts that have this one.
            since: Only facts stated since then.

        Returns:
            The facts, best first.

        Raises:
            InvalidInputError: A time cannot be read.
        """
        times = {"valid_at": valid_at, "known_at": known_at, "since": since}
        labels = {"key": key, "kind": kind, "tag": tag, "entity": entity, "session": session}
        return self._call(requests.SearchFacts, query=query, limit=limit, history=history, **times, **labels)

    def context(
        self,
        query: str = "",
        *,
        max_tokens: int = 300,
        valid_at: Moment | None = None,
        known_at: Moment | None = None,
        history: bool = False,
    ) -> FactContext:
        """Write the facts that bear on a query as text for a prompt.

        Args:
            query, valid_at, known_at: As for `search`.
            max_tokens: The most tokens in the text.
            history: Add superseded facts.

        Returns:
            The text, and its facts by state.

        Raises:
            InvalidInputError: A time cannot be read.
        """
        times = {"valid_at": valid_at, "known_at": known_at}
        return self._call(requests.Context, query=query, max_tokens=max_tokens, history=history, **times)

    def list(self, state: str | None = None, *, limit: int | None = None) -> builtins.list[Fact]:
        """List facts.

        Args:
            state: Only those in this state, such as `current`.
            limit: The most to return.

        Returns:
            The facts, in the order in which they were first stated.

        Raises:
            InvalidInputError: There is no such state.
        """
        return self._call(requests.ListFacts, state=state, limit=limit)

    def why(self, fact_id: str) -> FactExplanation:
        """Explain a fact, from the log itself.

        Args:
            fact_id: A fact in any state.

        Returns:
            Its state and the reason, its events, and the timeline of its subject.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.WhyFact, id=fact_id)

    def audit(self, *, limit: int = 100) -> builtins.list[FactEvent]:
        """List the latest writes, decisions and erasures.

        Args:
            limit: The most to return.

        Returns:
            The events, newest first, by when they were recorded.

        Raises:
            InvalidInputError: The limit is negative.
        """
        return self._call(requests.Audit, limit=limit)

    def confirm(self, fact_id: str) -> Fact:
        """Vouch for a fact. That settles a dispute in its favour, and undoes a mistaken correction.

        Args:
            fact_id: The fact.

        Returns:
            The fact as it now stands.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.Confirm, id=fact_id)

    def archive(self, fact_id: str) -> Fact:
        """Keep a fact out of searches. Stating it again, or `restore`, brings it back.

        Args:
            fact_id: The fact.

        Returns:
            The fact as it now stands.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.Archive, id=fact_id)

    def restore(self, fact_id: str) -> Fact:
        """Bring an archived fact back.

        Args:
            fact_id: The fact.

        Returns:
            The fact as it now stands.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.Restore, id=fact_id)

    def mark_useful(self, fact_id: str) -> Fact:
        """Say that recalling a fact helped, which slows its decay.

        Args:
            fact_id: The fact.

        Returns:
            The fact as it now stands.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.MarkUseful, id=fact_id)

    def link(self, fact_id: str, type: str, to: str) -> Fact:
        """Add an edge from one fact to another of the same user.

        Args:
            fact_id: Where it starts.
            type: Its name, such as `causes`.
            to: Where it ends.

        Returns:
            The first fact, with its links.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.Link, id=fact_id, type=type, to=to)

    def approve(self, fact_id: str, *, text: str | None = None, value: object = None) -> Fact | Receipt:
        """Let a proposal in, as it stands or edited.

        Args:
            fact_id: The proposal.
            text, value: What to store in its place.

        Returns:
            The fact or, for a proposal to forget, the receipt.

        Raises:
            NotFoundError: There is no such fact.
            ConflictError: It is not waiting for approval.
        """
        return self._call(requests.Approve, id=fact_id, text=text, value=value)

    def reject(self, fact_id: str, reason: str = "") -> Fact:
        """Turn a proposal down.

        Args:
            fact_id: The proposal.
            reason: Kept in the log.

        Returns:
            The proposal, now rejected.

        Raises:
            NotFoundError: There is no such fact.
            ConflictError: It is not waiting for approval.
        """
        return self._call(requests.Reject, id=fact_id, reason=reason)

    def forget(self, fact_id: str, *, dry_run: bool = False) -> Fact | Receipt:
        """Erase a fact for good.

        Args:
            fact_id: The fact.
            dry_run: Only count what would go.

        Returns:
            The receipt or, behind the gate, the proposal to forget.

        Raises:
            NotFoundError: There is no such fact.
        """
        return self._call(requests.ForgetFact, id=fact_id, dry_run=bool(dry_run))

    def _call(self, kind: type[requests.OnFacts[Answer]], /, **given: object) -> Answer:
        return call(self._backend, kind, given, handle=self._handle)
