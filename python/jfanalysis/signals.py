"""Signals that know the type of their value, and that fail when the IOC refuses a write."""

from threading import Lock
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from ophyd.device import Component
from ophyd.ophydobj import Kind
from ophyd.signal import EpicsSignal, EpicsSignalRO
from ophyd.status import Status, StatusBase
from ophyd.utils.epics_pvs import AlarmSeverity

T = TypeVar("T")


class RefusedError(RuntimeError):
    """The IOC refused a write, and goes on with the earlier value."""


class Reading(EpicsSignalRO, Generic[T]):
    """A result or a state."""

    def get(self, **kwargs: Any) -> T:
        return cast(T, super().get(**kwargs))


class Column(EpicsSignalRO):
    """One column of a list, as long as the list is."""

    def get(self, **kwargs: Any) -> NDArray[np.float64]:
        values = super().get(**kwargs)
        # On connecting, ophyd asks once for one element and its time stamp, in another thread.
        # pyepics gives that answer to any read that is made meanwhile.
        if np.size(values) == 1:
            values = super().get(**kwargs)
        return np.atleast_1d(np.asarray(values, dtype=np.float64))


class _Checked(EpicsSignal):
    """Channel Access completes a refused write like any other; only the record's alarm tells."""

    def _write(self, value: object, **options: Any) -> Status:
        status = Status(self, **options)

        def finish(**_: object) -> None:
            try:
                self._raise_if_refused()
            except Exception as failure:
                status.set_exception(failure)
            else:
                status.set_finished()

        self.put(value, use_complete=True, callback=finish)
        return status

    def _raise_if_refused(self) -> None:
        severity = self.cl.caget(f"{self.setpoint_pvname}.SEVR", use_monitor=False)
        if severity is None:
            raise TimeoutError(f"{self.setpoint_pvname} does not answer")
        if severity == AlarmSeverity.INVALID:
            raise RefusedError(self.parent.last_error.get())


class Setting(_Checked, Generic[T]):
    """Writes Name, and reads the value in use from Name_RBV."""

    def __init__(self, name_of_pv: str, **kwargs: Any) -> None:
        super().__init__(f"{name_of_pv}_RBV", write_pv=name_of_pv, **kwargs)

    def get(self, **kwargs: Any) -> T:
        return cast(T, super().get(**kwargs))

    def set(
        self, value: T, *, timeout: float | None = None, settle_time: float | None = None
    ) -> Status:
        """The status ends when the value is in use, or fails with RefusedError."""
        return self._write(value, timeout=timeout, settle_time=settle_time or 0)


class Command(_Checked):
    def trigger(self) -> Status:
        """Runs the command. The status ends when it is done, or fails with RefusedError."""
        return self._write(1)


def all_done(*statuses: StatusBase) -> StatusBase:
    """Ends when all have. It fails with the first one's own exception, which `&` would hide."""
    whole = Status()
    waiting = set(statuses)
    lock = Lock()

    def note(status: StatusBase) -> None:
        with lock:
            waiting.remove(status)
            if waiting:
                return
        failure = next(filter(None, (each.exception() for each in statuses)), None)
        if failure:
            whole.set_exception(failure)
        else:
            whole.set_finished()

    for status in statuses:
        status.add_callback(note)
    return whole


# These return Any so that a device can annotate each component as the signal that it becomes.


def setting(name: str, doc: str, text: bool = False) -> Any:
    return Component(Setting, name, doc=doc, string=text, kind=Kind.config)


def command(name: str, doc: str) -> Any:
    return Component(Command, name, doc=doc, kind=Kind.omitted)


def result(name: str, doc: str, text: bool = False) -> Any:
    return Component(Reading, f"{name}_RBV", doc=doc, string=text, kind=Kind.normal)


def state(name: str, doc: str, text: bool = False) -> Any:
    return Component(Reading, f"{name}_RBV", doc=doc, string=text, kind=Kind.omitted)


def column(name: str, doc: str) -> Any:
    return Component(Column, f"{name}_RBV", doc=doc, kind=Kind.omitted, lazy=True)
