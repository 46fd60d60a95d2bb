"""Exact sound fields of a rigid sphere: a vibrating cap on it, and its echo of a point source.

Both are the series of Morse and Ingard's *Theoretical Acoustics*, with time running as exp(+iωt).
A pressure of 1 is that of a point source at one meter, so the free field is exp(-ikr) / r.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import eval_legendre

Reals = NDArray[np.float64]
Spectra = NDArray[np.complex128]

# Past order ka the terms fall like (a / r)^n: under 1 % after 16, at 3 cm from a head.
SPARE_ORDERS = 16


def cap_pressure(
    wavenumbers: Reals, radius_m: float, cap_radius_m: float, facing: Reals, points_m: Reals
) -> Spectra:
    """The `(points, wavenumbers)` field of a cap, at points measured from the sphere's center.

        p(r, θ) ∝ Σ [P(n-1, cos α) - P(n+1, cos α)] h(n, kr) / h'(n, ka) P(n, cos θ)

    It is scaled to be flat one meter in front of the cap, where a voice is recorded.
    """
    orders = _orders(wavenumbers, radius_m)
    points_m = np.vstack([points_m, facing * (radius_m + 1.0)])
    ranges_m = np.linalg.norm(points_m, axis=1)
    rim = _legendre(orders + 1, np.sqrt([1 - (cap_radius_m / radius_m) ** 2]))[:, 0]
    weights = np.append(1.0, rim[:-2]) - rim[1:]
    waves = _hankel(orders + 1, np.outer(np.append(radius_m, ranges_m), wavenumbers))
    outgoing = waves[:-1, 1:] / _slope(waves[:, 0], wavenumbers * radius_m)[:, None]
    angular = weights[:, None] * _legendre(orders, points_m @ facing / ranges_m)
    field: Spectra = (angular[:, :, None] * outgoing).sum(axis=0)
    pressure: Spectra = field[:-1] / field[-1] * np.exp(-1j * wavenumbers)
    return pressure


def scattered_pressure(
    wavenumbers: Reals, radius_m: float, sources_m: Reals, points_m: Reals
) -> Spectra:
    """What a sphere at the origin adds to the field: `(sources, points, wavenumbers)`.

        p = ik Σ (2n + 1) j'(n, ka) / h'(n, ka) h(n, k r_source) h(n, k r_point) P(n, cos γ)

    In front of the sphere this is its echo, and behind it its shadow.
    """
    orders, count = _orders(wavenumbers, radius_m), len(sources_m)
    places_m = np.vstack([sources_m, points_m])
    ranges_m = np.linalg.norm(places_m, axis=1)
    directions = places_m / ranges_m[:, None]
    size = wavenumbers * radius_m
    waves = _hankel(orders + 1, np.outer(np.append(radius_m, ranges_m), wavenumbers))
    slope = _slope(waves[:, 0], size)
    # The Wronskian gives j' from j'/j, which is stable where the upward recurrence for j is not.
    growth = _bessel_log_slope(orders, size)
    bessel_slope = growth * (-1j / size**2) / (slope - growth * waves[:-1, 0])
    incoming = waves[:-1, 1 : 1 + count] / slope[:, None]
    outgoing = waves[:-1, 1 + count :] * bessel_slope[:, None]
    angular = _legendre(orders, directions[:count] @ directions[count:].T)
    angular *= (2 * np.arange(orders) + 1)[:, None, None]
    field: Spectra = np.einsum("nsp,nsk,npk->spk", angular, incoming, outgoing)
    return field * (1j * wavenumbers)


def _orders(wavenumbers: Reals, radius_m: float) -> int:
    return int(wavenumbers.max() * radius_m) + SPARE_ORDERS


def _hankel(orders: int, x: Reals) -> Spectra:
    """Spherical Hankel functions of the second kind. One recurrence gives every order."""
    waves = np.empty((orders, *x.shape), dtype=np.complex128)
    inverse = (1 / x).astype(np.complex128)
    waves[0] = 1j * np.exp(-1j * x) * inverse
    waves[1] = waves[0] * (inverse + 1j)
    for n in range(1, orders - 1):
        waves[n + 1] = (2 * n + 1) * inverse * waves[n] - waves[n - 1]
    return waves


def _slope(waves: Spectra, x: Reals) -> Spectra:
    """The derivative of each order but the last."""
    slope: Spectra = np.arange(len(waves) - 1)[:, None] / x * waves[:-1] - waves[1:]
    return slope


def _bessel_log_slope(orders: int, x: Reals) -> Reals:
    """j'(n, x) / j(n, x), from the continued fraction for j(n + 1, x) / j(n, x)."""
    ratios = np.zeros((orders + SPARE_ORDERS, len(x)))
    for n in range(len(ratios) - 1, 0, -1):
        ratios[n - 1] = x / (2 * n + 1 - x * ratios[n])
    slope: Reals = np.arange(orders)[:, None] / x - ratios[:orders]
    return slope


def _legendre(orders: int, cosines: Reals) -> Reals:
    degrees = np.arange(orders).reshape(-1, *[1] * cosines.ndim)
    values: Reals = eval_legendre(degrees, np.clip(cosines, -1, 1))
    return values
