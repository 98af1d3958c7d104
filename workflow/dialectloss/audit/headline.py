"""Whether the refits confirm a wave's headline: the lead model's estimate, and the verdict."""

from collections.abc import Sequence

import pandas as pd

from dialectloss.audit.rebuild import RebuiltWave
from dialectloss.audit.verification import Verification
from dialectloss.core.errors import format_list
from dialectloss.inference.result import Tables
from dialectloss.results.check_tables import derive_verdict_tables
from dialectloss.results.schemas import TABLE_SCHEMAS
from dialectloss.results.schemas.checks import REFIT_TABLES


def summarize_headlines(verifications: Sequence[Verification]) -> str:
    """Return the line that `verify` opens with."""
    if count := sum(len(verification.differences) for verification in verifications):
        return f"Headline NOT confirmed: {count:,} {'line' if count == 1 else 'lines'} marked DIFFERS below."
    waves = [verification for verification in verifications if verification.headline]
    status = "confirmed" if waves and all(wave.is_confirmed for wave in waves) else "NOT fully checked"
    sentences = (f"{wave.title}: {wave.headline}" if len(waves) > 1 else wave.headline for wave in waves)
    return f"Headline {status}. {' '.join(sentences)}".strip()


def record_unrefitted_headline(wave: RebuiltWave, is_refit_requested: bool, verification: Verification) -> None:
    """Give `verification` the headline that holds until the lead model has been refitted."""
    lead = wave.config.lead_model.name
    if not is_refit_requested:
        verification.headline = "No model was refitted, so only the files' agreement with one another was checked."
    elif wave.has_rows(lead):
        verification.headline = f"The refit of {lead}, the lead model, did not succeed."
    elif lead not in set(wave.tables["estimates"]["model"]):
        verification.headline = f"The run did not fit {lead}, the lead model, so it claims no estimate."
    else:
        verification.lacks_lead_rows = True
        if lead in wave.redefined_models or wave.from_raw:
            remedy = f"Verify it with dialectloss {wave.submitted.release.version}."
        else:
            remedy = "Ask the author for a bundle made with `--for reviewer`."
        verification.headline = f"The lead model, {lead}, cannot be refitted from these files. {remedy}"


def verify_headline(wave: RebuiltWave, refits: Tables, verification: Verification) -> None:
    """Derive the verdict again with the rows of `refits` in place of the submitted ones, and record the headline."""
    lead, summary = wave.config.lead_model, wave.submitted.summary
    estimates = refits["estimates"]
    slope = estimates[(estimates["model"] == lead.name) & (estimates["term"] == lead.focal_term)].dropna(subset="mean")
    if not (summary and summary["lead"]):
        if lead.name in set(refits["overall_loss"]["model"]):
            verification.headline = f"The estimates of {lead.name} agree with a refit's. There is no verdict."
            verification.is_confirmed = True
        return
    if slope.empty:
        return
    if any(redefinition.is_verdict for redefinition in wave.submitted.release.later_redefinitions):
        version = wave.submitted.release.version
        verification.headline = f"A refit gives {lead.name}'s slope again. The verdict needs dialectloss {version}."
        return

    claimed, refitted = summary["verdict"], f"{slope['points'].item():+.1f}"
    if summary["lead"]["status"] != "pass":
        verification.headline = f"The run withheld its verdict. Here {lead.name} passes, with {refitted} points."
        return
    _verify_failed_models(wave, estimates, verification)
    tables, derived = derive_verdict_tables(wave.config, _substitute_rows(wave.tables, refits))
    effect = f"The effect by {lead.name} is {summary['lead']['points']:+.1f} points, and a refit gives {refitted}."
    if unrefitted := _list_unrefitted(tables["checks"], refits):
        outcome = f"The verdict, {claimed}, also rests on fits that were not repeated: {format_list(unrefitted)}."
    elif derived["verdict"] == claimed:
        outcome, verification.is_confirmed = f"The refits give the same verdict: {claimed}.", True
    else:
        outcome = f"The verdict is on a boundary: it is {claimed}, but {derived['verdict']} with this seed."
    verification.headline = f"{effect} {outcome}"


def _verify_failed_models(wave: RebuiltWave, estimates: pd.DataFrame, verification: Verification) -> None:
    """A model that failed in the run, but passes in the refits' `estimates`, must not change the verdict."""
    summary = wave.submitted.summary
    revived = estimates[estimates["model"].isin(summary["failed_models"]) & (estimates["status"] == "pass")]
    if revived.empty:
        return
    names = format_list(revived["model"].unique())
    verdict = derive_verdict_tables(wave.config, _substitute_rows(wave.tables, {"estimates": revived}))[1]["verdict"]
    if verdict == summary["verdict"]:
        verification.agreements.append(f"{names} failed the gate in the run and passes here, with the same verdict.")
    else:
        difference = f"{names} failed in the run, but passes here, and makes the verdict {verdict}"
        verification.add_differences("tables/gates.csv", [f"{difference} and not {summary['verdict']}"])


def _substitute_rows(submitted: Tables, refits: Tables) -> Tables:
    """Return the `submitted` tables, with each slope for which `refits` has an estimate replaced by that."""
    tables = dict(submitted)
    for name in {"estimates", *(schema.name for schema in REFIT_TABLES)} & refits.keys() & tables.keys():
        rows = pd.concat([tables[name], refits[name][refits[name]["status"] == "pass"]], ignore_index=True)
        tables[name] = rows.drop_duplicates(list(TABLE_SCHEMAS[name].keys), keep="last").reset_index(drop=True)
    return tables


def _list_unrefitted(checks: pd.DataFrame, refits: Tables) -> list[str]:
    """Name the models and checks that have a counted estimate in the table `checks` and none in `refits`."""
    repeated = {("model", model, "") for model in refits["estimates"].query("status == 'pass'")["model"]}
    for name in {schema.name for schema in REFIT_TABLES} & refits.keys():
        repeated |= {(name, row.model, row.case) for row in refits[name].itertuples() if row.status == "pass"}
    counted = checks[checks["in_verdict"] & (checks["status"] == "pass")]
    missing = (row for row in counted.itertuples() if (row.check, row.model, row.case) not in repeated)
    return list(dict.fromkeys(str(row.model if row.check == "model" else row.check) for row in missing))
