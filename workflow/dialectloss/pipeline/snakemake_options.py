"""Classification of Snakemake's command-line options."""

# Snakemake lists these among its utilities and reports, but they accompany an ordinary run.
RUN_MODIFIERS = {"skip_script_cleanup", "keep_incomplete", "drop_metadata", "report_after_run"}


def is_dry_run(options: list[str]) -> bool:
    """Return whether `options` ask Snakemake to display or clean up something without running any job."""
    from snakemake.cli import get_argument_parser

    parser = get_argument_parser()
    parsed = parser.parse_known_args(options)[0]
    groups = [group for group in parser._action_groups if group.title in ("UTILITIES", "REPORTS")]
    jobless = {"dryrun", "dag", "touch", *(action.dest for group in groups for action in group._group_actions)}
    return not parsed.report_after_run and any(getattr(parsed, name, None) for name in jobless - RUN_MODIFIERS)
