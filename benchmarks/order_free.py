"""The error of the sampled order-free NLL, against far more orders, at fitted values."""

import reinstate

data = reinstate.read("example:peers")
data = data.select(subject=data.subjects[:6])
fit = reinstate.fit(reinstate.CMR(), data)
truth = fit.score(data, per="list", unordered=16_384, seed=1)["nll"]
print(f"{len(data)} lists, NLL {truth.mean():.2f} a list")
for orders in (256, 2048):
    error = fit.score(data, per="list", unordered=orders)["nll"] - truth
    print(f"{orders} orders: mean error {error.mean():+.3f}, SD {error.std():.3f}")
