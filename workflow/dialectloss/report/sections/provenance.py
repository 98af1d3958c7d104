"""The software, settings and input files that produced the results."""

import pandas as pd

from dialectloss.report.blocks import Section, Table
from dialectloss.report.catalog import mark_as_code
from dialectloss.report.context import ReportContext


def build_section(context: ReportContext) -> Section:
    messages, config, metadata = context.messages, context.config, context.metadata
    sampler_settings = ", ".join(f"{name} {value}" for name, value in config.sampler.model_dump().items())
    items = {
        messages("provenance.written"): metadata.created_at,
        **metadata.software_versions,
        messages("provenance.seed"): str(config.seed),
        messages("provenance.sampler"): mark_as_code(sampler_settings),
        **{
            messages("provenance.program", name=mark_as_code(f"{name}.stan")): mark_as_code(checksum)
            for name, checksum in metadata.program_checksums.items()
        },
    }
    blocks = [
        Table("provenance", pd.DataFrame(items.items(), columns=["item", "value"]), collapsed=False),
        Table("inputs", pd.DataFrame(metadata.input_checksums.items(), columns=["file", "checksum"])),
    ]
    return Section("provenance", "", blocks)
