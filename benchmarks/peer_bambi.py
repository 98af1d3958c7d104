"""python peer_bambi.py DIRECTORY MODEL SEEDS CORES, where peers.py has written the model's rows to DIRECTORY.

Prints one line of JSON for each fit. Compilation is not timed.
"""

import json
import sys
import time
from pathlib import Path

import arviz
import bambi
import nutpie
import pandas as pd
from bambi import Prior


def main(directory: str, name: str, seeds: str, cores: str) -> None:
    terms = json.loads(Path(directory, f"{name}.json").read_bytes())["terms"]
    response, family, kappa = (
        ("p(used, asked)", "beta_binomial", Prior("LogNormal", mu=3, sigma=2))
        if name.endswith("count")
        else ("y", "beta", Prior("Gamma", alpha=0.1, beta=0.1))
    )
    priors = {
        "Intercept": Prior("Normal", mu=0, sigma=2),
        "common": Prior("Normal", mu=0, sigma=1),
        "group_specific": Prior("Normal", mu=0, sigma=Prior("HalfStudentT", nu=3, sigma=2.5)),
        "kappa": kappa,
    }
    model = bambi.Model(
        f"{response} ~ {terms}", pd.read_csv(Path(directory, f"{name}.csv")), family=family, priors=priors
    )
    model.build()
    program = nutpie.compile_pymc_model(model.backend.model)
    settings = {"chains": 4, "tune": 2000, "draws": 2000, "target_accept": 0.97, "maxdepth": 12}
    for seed in range(1, int(seeds) + 1):
        start_time = time.process_time()
        trace = nutpie.sample(program, seed=seed, cores=int(cores), progress_bar=False, **settings)
        cpu = time.process_time() - start_time
        ess = arviz.ess(trace["posterior"].to_dataset())
        print(json.dumps({"cpu": cpu, "ess": min(float(values.min()) for values in ess.values())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
