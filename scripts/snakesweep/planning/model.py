import os

import numpy as np
import sklearn
from scipy import linalg, optimize, special, stats
from sklearn.tree import ExtraTreeRegressor

X = lambda k, d: type(d)(os.environ.get(k, d))
MODE = X("MODE", "gp")
TR = X("TR", "rank")
ACQ = X("ACQ", "ei")
KAPPA = X("KAPPA", 1.0)
HOT = X("HOT", 0.3)
LS = X("LS", 0.5)
PRI = X("PRI", 1.0)
IMP = X("IMP", 1)
ADIC = X("ADIC", 0)
NMAX = X("NMAX", 200)
FAIL = X("FAIL", "worst")


class Model:
    def __init__(self, space, rng):
        self.space, self.rng = space, rng
        self.theta = None
        self.fitted = 0
        self.calls = 0

    def groups(self, pts):
        out = []
        prior = []
        for i, p in enumerate(self.space.parameters):
            c = pts[:, i]
            if p.continuous:
                out.append(c[:, None])
                prior.append(1.0)
                continue
            if p.size == 1:
                continue
            ordered = not p.values or p.numbers is not None
            if ordered:
                pos = np.argsort(np.argsort(p.numbers))[c.astype(int)] if p.values else c
                out.append((pos / (p.size - 1))[:, None])
                prior.append(1.0 if p.size > 2 else 0.5)
                if ADIC and p.size > 4:
                    v = p.column(np.arange(p.size)) if p.size <= 1024 else None
                    if v is not None and (v > 0).all() and (v == v.round()).all():
                        v = v.astype(int)
                        odd = np.log2(v / (v & -v))
                        if odd.max() > 0:
                            out.append((odd / odd.max())[c.astype(int)][:, None])
                            prior.append(0.3)
            if not ordered or 2 < p.size <= 64:
                out.append((c[:, None] == np.arange(p.size)) / np.sqrt(2))
                prior.append(HOT * 0.3 if ordered else 0.5)
        return out, np.array(prior)

    def choose(self, pts, loss, bounded, pending, cand):
        self.calls += 1
        l = loss.copy()
        fin = np.isfinite(l)
        if IMP and bounded.any():
            ex = np.sort(l[fin & ~bounded])
            for i in np.flatnonzero(bounded):
                above = ex[np.searchsorted(ex, l[i]) :]
                l[i] = max(l[i] * 1.3, np.median(above)) if len(above) else l[i] * 1.3
        if FAIL == "mid":
            l[~fin] = np.quantile(l[fin], 0.75)
        else:
            l[~fin] = l[fin].max() * 1.01
        if TR == "rank":
            y = special.ndtri((stats.rankdata(l) - 0.5) / len(l))
        elif TR == "log":
            y = np.log(l)
        elif TR == "inv":
            y = -1 / l
        elif TR == "logrank":
            y = np.log(stats.rankdata(l) + 2)
        elif TR == "mix":
            y = special.ndtri((stats.rankdata(l) - 0.5) / len(l))
            z = -1 / l
            y = y + (z - z.mean()) / z.std()
        y = (y - y.mean()) / (y.std() or 1)
        G, prior = self.groups(pts)
        C, _ = self.groups(cand)
        mode = MODE if MODE != "alt" else ("gp" if self.calls % 2 else "et")
        ms = []
        if mode in ("gp", "avg"):
            ms.append(self.gp(G, prior, y, C))
        if mode in ("et", "avg"):
            ms.append(self.et(np.hstack(G), y, np.hstack(C)))
        mu = np.mean([m for m, _ in ms], 0)
        sd = np.mean([s for _, s in ms], 0) + 1e-9
        if ACQ == "ei" and mode != "et":
            z = (y.min() - mu) / sd
            a = -sd * (z * special.ndtr(z) + np.exp(-z * z / 2) / 2.5066)
        else:
            a = mu - KAPPA * sd
        for i in np.argsort(a):
            yield cand[i]

    def et(self, A, y, B):
        A = A.astype(np.float32)
        B = B.astype(np.float32)
        rs = np.random.RandomState(self.rng.integers(2**31))
        with sklearn.config_context(skip_parameter_validation=True):
            P = np.array(
                [
                    ExtraTreeRegressor(random_state=rs, max_features=X("MF", 1.0))
                    .fit(A, y, check_input=False)
                    .tree_.predict(B)
                    .ravel()
                    for _ in range(24)
                ]
            )
        return P.mean(0), P.std(0)

    def gp(self, G, prior, y, C):
        n = len(y)
        if n > NMAX:
            o = np.argsort(y)
            keep = np.r_[o[: NMAX // 2], self.rng.choice(o[NMAX // 2 :], NMAX // 2, replace=False)]
            G = [g[keep] for g in G]
            y = y[keep]
        m = len(y)
        mu0 = np.r_[np.log(prior * LS * 6 / len(self.space.parameters)), 0, np.log(0.03)]

        def K(r2):
            r = np.sqrt(3 * np.maximum(r2, 0))
            e = np.exp(-r)
            return (1 + r) * e, -1.5 * e

        if self.theta is None or n >= self.fitted * 1.15 + 1:
            D = np.array(
                [((g * g).sum(1)[:, None] + (g * g).sum(1) - 2 * g @ g.T).ravel() for g in G]
            )

            def f(t):
                w = np.exp(t)
                k, dk = K((w[:-2] @ D).reshape(m, m))
                c = linalg.cho_factor(
                    w[-2] * k + (w[-1] + 1e-6) * np.eye(m), lower=True, check_finite=False
                )
                Ki = linalg.cho_solve(c, np.eye(m), check_finite=False)
                a = Ki @ y
                W = Ki - np.outer(a, a)
                g = 0.5 * w * np.r_[D @ (W * dk).ravel() * w[-2], (W * k).sum(), np.trace(W)]
                return 0.5 * y @ a + np.log(np.diag(c[0])).sum() + 0.5 * (
                    (t - mu0) ** 2
                ).sum() / PRI**2, g + (t - mu0) / PRI**2

            self.theta = optimize.minimize(
                f,
                mu0 if self.theta is None else self.theta,
                jac=True,
                method="L-BFGS-B",
                options=dict(maxiter=12),
                bounds=[(-9, 6)] * len(mu0),
            ).x
            self.fitted = n
        w = np.exp(self.theta)
        A = np.hstack([g * np.sqrt(v) for g, v in zip(G, w)])
        B = np.hstack([g * np.sqrt(v) for g, v in zip(C, w)])
        d = lambda a, b: (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
        L = linalg.cholesky(w[-2] * K(d(A, A))[0] + (w[-1] + 1e-6) * np.eye(m), lower=True)
        V = linalg.solve_triangular(L, w[-2] * K(d(A, B))[0], lower=True, check_finite=False)
        return V.T @ linalg.solve_triangular(L, y, lower=True), np.sqrt(
            np.maximum(w[-2] - (V * V).sum(0), 0)
        )
