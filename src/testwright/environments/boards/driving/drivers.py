"""One target of an environment file, and the labgrid drivers that work it."""

import contextlib
import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pexpect
from labgrid import Environment, target_factory
from labgrid.driver import TFTPProviderDriver
from labgrid.exceptions import NoDriverFoundError, NoResourceFoundError
from labgrid.util.ssh import sshmanager
from pydantic import ValidationError

from testwright.environments.boards.driving.complaints import described
from testwright.environments.boards.errors import BoardBusy, BoardError, LeaseLost
from testwright.environments.boards.wiring import Options, Survey, Tftp, UBootHabits, Wiring
from testwright.errors import UsageError

if TYPE_CHECKING:
    from testwright.environments.boards.driving.place import Place

# A read returns early only when it is full, so this is the console's latency.
_READ_SECONDS = 0.002


class Drivers:
    def __init__(self, file: str, role: str, alias: str) -> None:
        self._role, self._alias = role, alias
        self._place: Place | None = None
        self._power: Any = None
        self._console: Any = None
        self._switch_off = True
        try:
            self._environment = Environment(file)
            self._config = self._environment.config
            self._entry = self._config.get_targets()[role]
            resources, _ = target_factory.normalize_config(copy.deepcopy(self._entry))
            self._places = list(resources.get("RemotePlace", {}))
            self._options = self._read_options()
        except Exception as error:
            raise UsageError(f"{file}: {described(error)}") from None
        if len(self._places) > 1:
            raise UsageError(f"{file}: {role} has more than one RemotePlace")

    def survey(self) -> Survey:
        """Looks, and changes nothing."""
        wiring = Wiring(options=self._options)
        try:
            if place := self._find_place():
                place.show_resources()
                try:
                    wiring = self._make_target()
                finally:  # without its exporter, the drivers find nothing to bind to
                    place.require_free()
            else:
                wiring = self._make_target()
            if wiring.lack:
                return Survey(wiring=wiring, state="unusable", reason=wiring.lack)
            power = self._driver("PowerProtocol")
            self._target.await_resources(_resources_of(power, self._driver("ConsoleProtocol")))
            if not place:
                self._reach(power)
        except UsageError as error:
            return Survey(wiring=wiring, state="unusable", reason=str(error))
        except BoardBusy as error:
            return Survey(wiring=wiring, state="busy", reason=str(error))
        except Exception as error:
            return Survey(wiring=wiring, state="offline", reason=described(error))
        return Survey(wiring=wiring)

    def open(self) -> Wiring:
        if place := self._find_place():
            place.acquire()
        wiring = self._make_target()
        if wiring.lack:
            raise UsageError(wiring.lack)
        self._power = self._reach(self._driver("PowerProtocol"))
        return wiring

    def connect(self) -> None:
        with _blaming("console"):
            self._console = self._target.get_driver("ConsoleProtocol")

    def power(self, action: str) -> None:
        self.require_place()
        with _blaming("power switch"):
            getattr(self._power, action)()

    def stage(self, path: str) -> str:
        driver = self._driver("TFTPProviderDriver") or TFTPProviderDriver(self._target, None)
        self._target.activate(driver)
        return str(driver.stage(path))

    def read(self) -> bytes:
        try:
            return self._console.read(size=65536, timeout=_READ_SECONDS) if self._console else b""
        except pexpect.TIMEOUT:
            return b""

    def write(self, data: bytes) -> None:
        self._console.write(data)

    def require_place(self) -> None:
        if self._place and self._place.taken_away:
            raise LeaseLost("its place was taken away at the coordinator")

    def leave(self) -> None:
        self._switch_off = False

    def close(self) -> None:
        try:
            if self._power and self._switch_off:
                self.power("off")
        finally:
            if self._place:
                self._place.release()
            self._environment.cleanup()
            sshmanager.close_all()

    def _reach(self, power: Any) -> Any:
        with _blaming("power switch"):
            self._target.activate(power)
            # Not every driver, nor every model of one, can be asked.
            with contextlib.suppress(AttributeError, NotImplementedError):
                power.get()
        return power

    def _read_options(self) -> Options:
        given = (self._entry.get("options") or {}).get("testwright") or {}
        try:
            options = Options.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, ["testwright", *problem["loc"]]))
            if problem["type"] == "extra_forbidden":
                cure = f"use {', '.join(Options.model_fields)}"
                raise UsageError(f"there is no option {name}", cure) from None
            raise UsageError(f"the option {name} is wrong", problem["msg"]) from None
        images = self._config.get_images()
        paths = {
            key: images.get(str(path)) or self._config.resolve_path(str(path))
            for key in ("fragment", "dtb", "boot_folder")
            if (path := getattr(options, key))
        }
        return Options.model_validate(given | paths)

    def _find_place(self) -> "Place | None":
        if self._places:
            from testwright.environments.boards.driving.place import Place  # gRPC is slow to load

            self._place = Place(self._environment, self._places[0], self._alias)
        return self._place

    def _make_target(self) -> Wiring:
        try:
            self._target = self._environment.get_target(self._role)
        except Exception as error:
            raise UsageError(described(error)) from None
        power, console = self._driver("PowerProtocol"), self._driver("ConsoleProtocol")
        uboot, service = self._driver("UBootDriver"), self._resource("NetworkService")
        if ssh := self._driver("SSHDriver"):
            service = ssh.networkservice
        return Wiring(
            options=self._options,
            features=sorted(
                map(str, {*self._config.get_features(), *self._entry.get("features", ())})
            ),
            power=power and type(power).__name__,
            console=console and type(console).__name__,
            speed=getattr(getattr(console, "port", None), "speed", 115200),
            ssh=service and (service.address, service.port),
            tftp=self._tftp(),
            uboot=uboot and UBootHabits.model_validate(uboot, from_attributes=True),
        )

    def _tftp(self) -> Tftp | None:
        if local := self._resource("TFTPProvider"):
            return Tftp(folder=self._config.resolve_path(local.internal), prefix=local.external)
        remote = self._resource("RemoteTFTPProvider")
        return Tftp(folder=None, prefix=remote.external) if remote else None

    def _driver(self, kind: str) -> Any:
        try:
            return self._target.get_driver(kind, activate=False)
        except NoDriverFoundError as error:
            if str(error.msg).startswith("multiple"):
                raise UsageError(f"it has several drivers for {kind}") from None
            return None

    def _resource(self, kind: str) -> Any:
        try:
            return self._target.get_resource(kind, wait_avail=False)
        except NoResourceFoundError:
            return None


@contextlib.contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise BoardError(f"its {part} fails: {described(error)}") from None


def _resources_of(*drivers: Any) -> list[Any]:
    return [resource for driver in drivers for resource in driver.get_bound_resources()]
