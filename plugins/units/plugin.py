"""Converts physical quantities between units, with Pint."""

import difflib
from dataclasses import dataclass
from typing import Annotated, Any

import pint
from corral import Field, InvalidArgument, Plugin

plugin = Plugin("units", title="Units")

# Parsing the definitions is slow, but here it happens once, at build time.
registry: Any = pint.UnitRegistry()
NAMES = list(registry)

UnitName = Annotated[str, Field(min_length=1, max_length=200)]


@dataclass
class Quantity:
    value: float
    unit: str


@plugin.tool(read_only=True, open_world=False)
def convert_quantity(value: float, from_unit: UnitName, to_unit: UnitName) -> Quantity:
    """Convert a quantity to another unit of the same dimension, to 12 significant digits.

    Args:
        value: How many of `from_unit` there are.
        from_unit: A name, symbol or expression, such as `mile`, `degF` or `kg*m/s^2`.
        to_unit: The unit of the result, written in the same way.
    """
    source, target = parse_unit(from_unit), parse_unit(to_unit)
    try:
        converted = registry.Quantity(value, source).to(target)
    except pint.DimensionalityError:
        raise InvalidArgument(
            f"{from_unit!r} measures {source.dimensionality}, and {to_unit!r} measures "
            f"{target.dimensionality}; list_compatible_units gives the units that fit"
        ) from None
    # Any further digits are floating-point noise.
    return Quantity(float(f"{converted.magnitude:.12g}"), str(target))


@dataclass
class CompatibleUnits:
    dimension: str
    units: list[str]


@plugin.tool(read_only=True, open_world=False)
def list_compatible_units(unit: UnitName) -> CompatibleUnits:
    """List named units that a unit converts to. Prefixes such as `kilo` work on any of them.

    Args:
        unit: A name, symbol or expression, such as `psi` or `km/h`.
    """
    parsed = parse_unit(unit)
    names = sorted(map(str, registry.get_compatible_units(parsed, "root")))
    return CompatibleUnits(str(parsed.dimensionality), names)


def parse_unit(text: str) -> Any:
    try:
        return registry.parse_units(text)
    except pint.UndefinedUnitError as error:
        unknown = error.unit_names[0]
        similar = difflib.get_close_matches(unknown, NAMES)
        advice = f"did you mean {' or '.join(similar)}?" if similar else "try its full English name"
        raise InvalidArgument(f"{unknown!r} is not a known unit; {advice}") from None
    # Pint's parser has no one type for its errors.
    except Exception:
        raise InvalidArgument(f"{text!r} is not a unit; write one like `km/h` or `m^2`") from None
