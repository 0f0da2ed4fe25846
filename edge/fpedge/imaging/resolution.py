"""The resolutions and sizes that fpedge accepts."""

from numbers import Real

from fpedge.errors import InputError

WORKING_DPI = 500
LEAST_DPI, MOST_DPI = 250, 1000
LONGEST_SIDE_INCHES = 4

type Resolution = tuple[float, float]  # dots per inch across, and down


def is_plausible(dpi: object) -> bool:
    return isinstance(dpi, Real) and LEAST_DPI <= float(dpi) <= MOST_DPI


def choose_resolution(given: float | None, header: Resolution = (0, 0)) -> Resolution:
    """The caller's word, else a plausible header's, else 500 dpi."""
    if given is not None:
        if not is_plausible(given):
            raise InputError(
                f"{given!r} is not a usable resolution. Give {LEAST_DPI} to {MOST_DPI} dpi."
            )
        return float(given), float(given)
    # PNG and BMP count dots per metre, so 250 dpi can come back as 249.99.
    across, down = (round(float(dpi), 0) for dpi in header)
    if is_plausible(across) and is_plausible(down):
        return across, down
    return WORKING_DPI, WORKING_DPI


def check_size(width: int, height: int, resolution: Resolution) -> None:
    across, down = resolution
    if max(width / across, height / down) > LONGEST_SIDE_INCHES:
        raise InputError(
            f"the image is too large: {width} x {height} pixels at {across:g} dpi is over "
            f"{LONGEST_SIDE_INCHES} inches a side. Crop it to one finger, or give its true dpi."
        )
