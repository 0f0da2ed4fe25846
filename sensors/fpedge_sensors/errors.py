"""What can go wrong with a reader. Each message names the cause and the next step."""


class ReaderError(Exception):
    """The reader cannot be used as it is."""


class NoFingerError(ReaderError):
    """No finger came, or left, in time. The reader is still usable."""


class SilenceError(ReaderError):
    """The reader did not answer."""


class DamagedImageError(ReaderError):
    """An image did not arrive whole."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the image arrived damaged: {cause}. Check the cable and the power supply; "
            "on a serial line, try a lower baud rate."
        )


class RefusedImageError(ReaderError):
    """The module answers, and takes pictures, but does not send them."""

    def __init__(self, port: str, answer: str) -> None:
        super().__init__(
            f"the module on {port} will not send images ({answer}), though the line is sound. "
            "Switch it off and on. If that does not help, use a model that can: some cannot."
        )


class SwappedError(ReaderError):
    """Another reader answers in place of the expected one."""


def silent_module(port: str) -> SilenceError:
    return SilenceError(
        f"the module on {port} has stopped answering. Check its wires, then switch it off and on."
    )


def garbling_module(port: str) -> ReaderError:
    return ReaderError(f"the module on {port} loses or garbles its answers. Check its wires.")


def unknown_size(length: int) -> DamagedImageError:
    return DamagedImageError(
        f"{length} bytes is not the size of this sensor (if it is, add ?size=WIDTHxHEIGHT)"
    )


def swapped_module(port: str) -> SwappedError:
    return SwappedError(
        f"another module now answers on {port}. Check it, then run `fpedge reader pair`."
    )
