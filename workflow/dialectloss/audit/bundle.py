"""Writing of a bundle: one archive with the results and what a reviewer needs to verify them."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from dialectloss.audit.archive import copy_files, pack_archive, raise_input_error, write_checksums
from dialectloss.audit.history import HISTORY_FILE, serialize_history
from dialectloss.audit.manifest import MANIFEST_FILE, Manifest, WaveRecord
from dialectloss.audit.model_data import ModelDataPaths, build_main_designs, get_passed_models, write_model_data
from dialectloss.audit.readers import list_table_names, read_tables
from dialectloss.audit.scope import Audience
from dialectloss.audit.stacked_export import export_stacked_models
from dialectloss.audit.totals import write_totals
from dialectloss.config import Config
from dialectloss.config.responses import PROGRAMS
from dialectloss.core.atomic import write_text_atomically
from dialectloss.core.paths import COMPARISON_DIRECTORY, WavePaths
from dialectloss.inference.result import Tables
from dialectloss.inference.stan.compiler import read_program_sources
from dialectloss.report.context import ReportContext
from dialectloss.report.metadata import METADATA_FILE, ReportMetadata
from dialectloss.results.departures import build_departures_table
from dialectloss.results.disclosure import mask_for_publication, suppress_small_cells
from dialectloss.results.pseudonyms import assign_pseudonyms
from dialectloss.storage.resolved_config import read_resolved_config, serialize_config
from dialectloss.storage.tables import serialize_summary, write_table
from dialectloss.storage.wave import StoredWave

README_FILE = "README.txt"


def read_installed_stan() -> dict[str, str]:
    """Return the text of each installed Stan file, by its path in a bundle."""
    return {f"stan/{name}": text for program in PROGRAMS for name, text in read_program_sources(program).items()}


def render_readme(manifest: Manifest) -> str:
    """Return the README.txt of the bundle that `manifest` describes."""
    template = Path(__file__).with_name("README.txt.jinja").read_text(encoding="utf-8")
    return Template(template, undefined=StrictUndefined, trim_blocks=True).render(
        manifest=manifest, version=manifest.versions["dialectloss"]
    )


def write_bundle(
    waves: dict[str, StoredWave],
    result_files: set[Path],
    versions: dict[str, str],
    archive: Path,
    audience: Audience | None,
) -> Manifest:
    """Write the bundle of `waves` to the zip file `archive`, which may replace only an earlier bundle.

    Parameters
    ----------
    result_files
        The files that the run wrote. Nothing else under results/ is included.
    versions
        Of the software that computed the results, by package name.
    audience
        Whom the values are masked for. With None, none are, and the raw files and every model's rows are included.
    """
    _check_overwrite(archive)
    source = next(iter(waves.values())).paths.root.parent
    excluded = {"work", "fits", *(["input"] if audience else [])}
    relative_paths = (path.relative_to(source) for path in result_files)
    names = [path.as_posix() for path in relative_paths if path.parts[1] not in excluded]

    with tempfile.TemporaryDirectory(prefix="dialectloss-") as scratch:
        directory = Path(scratch)
        copy_files(source, names, results := directory / "results")
        contexts = {name: _load_context(wave) for name, wave in waves.items()}
        records = {
            name: _complete_wave(wave, contexts[name], ModelDataPaths(results / name), audience)
            for name, wave in waves.items()
        }
        if audience and (comparison := WavePaths(results / COMPARISON_DIRECTORY)).root.exists():
            _mask_comparison(comparison, list(contexts.values()), audience)
        if not audience:
            for name, wave in waves.items():
                if wave.config.spans_years:
                    export_stacked_models(wave, [wave], WavePaths(results / name))
            if (comparison := WavePaths(results / COMPARISON_DIRECTORY)).root.exists():
                export_stacked_models(
                    StoredWave(WavePaths(source / COMPARISON_DIRECTORY)), [*waves.values()], comparison
                )
        manifest = Manifest(
            with_responses=not audience, audience=audience or Audience.REVIEWER, versions=versions, waves=records
        )
        for name, text in read_installed_stan().items():
            write_text_atomically(directory / name, text)
        write_text_atomically(directory / MANIFEST_FILE, manifest.model_dump_json(indent=2))
        write_text_atomically(directory / README_FILE, render_readme(manifest))
        write_checksums(directory)
        pack_archive(directory, archive)
    return manifest


def _load_context(wave: StoredWave) -> ReportContext:
    metadata = ReportMetadata.model_validate_json((wave.paths.root / METADATA_FILE).read_bytes())
    return ReportContext(wave.config, wave.tables, wave.summary, metadata)


def _complete_wave(
    wave: StoredWave, context: ReportContext, paths: ModelDataPaths, audience: Audience | None
) -> WaveRecord:
    """Add the models' rows and the history to the copy of `wave` under `paths`, and mask it for `audience`."""
    config, has_small_units = wave.config, bool(context.metadata.small_units)
    hides_units = audience is Audience.PUBLIC and has_small_units
    # A unit's loss in each lineage discloses more than the table of units does.
    row_levels = () if hides_units else ("unit",) if has_small_units else ("unit", "lineage")
    models = config.declared_models
    names = [name for name in models if not audience or models[name].response_spec.row_level in row_levels]
    designs = build_main_designs(wave.study, config, names)
    write_model_data(designs, get_passed_models(wave.tables["estimates"]), config, paths)
    if audience is Audience.REVIEWER:
        write_totals(wave.study, config, wave.tables["estimates"], paths)
    history = serialize_history(wave.paths, config, audience is not Audience.PUBLIC, not audience)
    (paths.root / HISTORY_FILE).write_bytes(history)

    if audience is Audience.PUBLIC:
        context = context.protect()
        write_text_atomically(paths.root / METADATA_FILE, context.metadata.model_dump_json(indent=2))
        _replace_results(WavePaths(paths.root), context.config, context.tables, context.summary)
    elif audience:
        config = assign_pseudonyms([context.tables["units"]], []).substitute_in_config(config)
        departures = build_departures_table(config).assign(simulated=config.simulated)
        tables = context.disclosable_tables | {"departures": departures}
        _replace_results(WavePaths(paths.root), config, tables, context.summary)
    return WaveRecord(
        seed=config.seed,
        simulated=config.simulated,
        raw_files=wave.input_checksums,
        has_lead_rows=audience is not Audience.PUBLIC or config.lead_model.name in designs,
    )


def _mask_comparison(paths: WavePaths, waves: list[ReportContext], audience: Audience) -> None:
    """Mask the copy of results/comparison/ under `paths`. A unit that is small in any of `waves` is protected."""
    small_units = [unit for wave in waves for unit in wave.metadata.small_units]
    unit_tables = [wave.tables["units"] for wave in waves]
    pseudonyms = assign_pseudonyms(unit_tables, small_units if audience is Audience.PUBLIC else [])
    config = read_resolved_config(paths.config)
    tables = suppress_small_cells(read_tables(paths), small_units, config.privacy == "public")
    if pseudonyms.units:
        tables = mask_for_publication(tables, pseudonyms, config, max(wave.loss_step for wave in waves))
    summary = pseudonyms.substitute_in_summary(json.loads(paths.summary.read_bytes()))
    _replace_results(paths, pseudonyms.substitute_in_config(config), tables, summary)


def _replace_results(paths: WavePaths, config: Config, tables: Tables, summary: dict[str, Any]) -> None:
    """Overwrite the copied results under `paths`. The summary loses its notices, which can name a unit or a person."""
    paths.config.write_bytes(serialize_config(config))
    paths.summary.write_bytes(serialize_summary(summary | ({"notices": []} if "notices" in summary else {})))
    copies = read_tables(paths)
    for name in list_table_names(paths):
        if name not in tables:
            paths.get_table_path(name).unlink()
        elif not tables[name].equals(copies[name]):
            write_table(tables[name], paths, name)


def _check_overwrite(archive: Path) -> None:
    if not archive.exists():
        return
    if archive.is_file() and zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zip_file:
            if {MANIFEST_FILE, "stan/beta.stan"} <= set(zip_file.namelist()):
                return
    raise_input_error(archive, "This exists, and is not an earlier bundle.", "Nothing was changed. Give another name.")
