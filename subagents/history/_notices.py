"""What a tab tells its user about their history."""

from shiny import Session, ui

from .._errors import describe


class Notices:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._may_name_causes = not session.app or not session.app.sanitize_errors

    def tell(self, topic: str, message: str | None, seconds: int | None = None) -> None:
        """It takes the place of the last one on that topic. None takes that away."""
        key = f"subagents-{topic}"
        if message is None:
            ui.notification_remove(key, session=self._session)
        else:
            ui.notification_show(
                message, id=key, type="warning", duration=seconds, session=self._session
            )

    def tell_fault(
        self, topic: str, message: str, error: BaseException, seconds: int | None = None
    ) -> None:
        cause = f" {describe(error)}" if self._may_name_causes else ""
        self.tell(topic, message + cause, seconds)
