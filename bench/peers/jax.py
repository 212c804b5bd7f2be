"""JAX, through jax.jit and jax.pmap."""

import jax
import jax.numpy as jnp

from bench.formulas import LEARNING_RATE, TOP_COUNT, Array, Formula, formulas
from bench.peers import Peer
from bench.runge_kutta import step as lorenz_step

jax.config.update("jax_num_cpu_devices", 2)  # jit uses the first, which still has every core


def put(x: Array) -> Array:
    jax.config.update("jax_enable_x64", x.real.itemsize == 8)
    return jnp.array(x).block_until_ready()


def cross_entropy(params: tuple[Array, ...], x: Array, targets: Array) -> Array:
    w1, b1, w2, b2 = params
    scores = jax.nn.relu(x @ w1 + b1) @ w2 + b2
    return -(jax.nn.log_softmax(scores) * targets).sum(-1).mean()


def train(*args: Array) -> tuple[Array, ...]:
    params, batch = args[:4], args[4:]
    grads = jax.grad(cross_entropy)(params, *batch)
    return tuple(p - LEARNING_RATE * g for p, g in zip(params, grads, strict=True))


def per_example(*args: Array) -> tuple[Array, ...]:
    grads: tuple[Array, ...] = jax.vmap(jax.grad(cross_entropy), (None, 0, 0))(args[:4], *args[4:])
    return grads


def lstm_loss(params: tuple[Array, ...], xs: Array) -> Array:
    n = len(params[1])
    wx, wh, b = params[0].reshape(-1, 4 * n), params[1].reshape(-1, 4 * n), params[2].reshape(-1)

    def step(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
        i, f, g, o = jnp.split(x @ wx + state[0] @ wh + b, 4, axis=1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    zeros = jnp.zeros((xs.shape[1], n), xs.dtype)
    return jnp.square(jax.lax.scan(step, (zeros, zeros), xs)[1]).mean()


def lstm(*args: Array) -> tuple[Array, ...]:
    grads: tuple[Array, ...] = jax.grad(lstm_loss)(args[:3], args[3])
    return grads


def runge_kutta(start: Array, parameters: Array, lengths: Array) -> Array:
    p = tuple(parameters)
    return jnp.stack(jax.lax.scan(lambda s, h: (lorenz_step(p, s, h), None), tuple(start), lengths)[0])


def runge_kutta_grad(*args: Array) -> tuple[Array, ...]:
    grads: tuple[Array, ...] = jax.grad(lambda *args: jnp.square(runge_kutta(*args)).sum(), (0, 1))(*args)
    return grads


def normal(key: Array, like: Array) -> Array:
    return jax.random.normal(key, like.shape, like.dtype)


def qr(a: Array) -> tuple[Array, ...]:
    return tuple(jnp.linalg.qr(a))


def eigh(a: Array) -> tuple[Array, ...]:
    return tuple(jnp.linalg.eigh(a, symmetrize_input=False))


def svd(a: Array) -> tuple[Array, ...]:
    return tuple(jnp.linalg.svd(a))


def wait(results: tuple[Array, ...]) -> tuple[Array, ...]:
    for x in results:
        x.block_until_ready()
    return results


def prepare(formula: Formula) -> Formula:
    compiled = jax.jit(formula)
    if formula is normal:  # the key is an argument, or the draw would be a constant
        key = jax.random.key(0)
        return lambda like: compiled(key, like).block_until_ready()
    if formula in (train, per_example, lstm, runge_kutta_grad, qr, eigh, svd):  # they have several results
        return lambda *args: wait(compiled(*args))
    return lambda *args: compiled(*args).block_until_ready()


def shard(x: Array) -> Array:
    return jax.pmap(lambda part: part + 0, "i")(put(x)).block_until_ready()


def prepare_mapped(formula: Formula) -> Formula:
    compiled = jax.pmap(formula, "i")
    return lambda *args: compiled(*args).block_until_ready()


MAPPED = Peer({"pmap": lambda x, y: x + jax.lax.psum(y, "i")}, shard, prepare_mapped)
OWN: dict[str, Formula] = {
    "train": train,
    "per_example": per_example,
    "lstm": lstm,
    "runge_kutta": runge_kutta,
    "runge_kutta_grad": runge_kutta_grad,
    "normal": normal,
    "cholesky": lambda a: jnp.linalg.cholesky(a, symmetrize_input=False),
    "qr": qr,
    "eigh": eigh,
    "svd": svd,
    "top10": lambda x: jax.lax.top_k(x, TOP_COUNT)[1],
}
PEER = Peer(formulas(jnp, jax.lax.erf) | OWN, put, prepare, mapped=MAPPED)
