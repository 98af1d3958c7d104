"""Drafts a commented config from a survey's files, for `dialectloss init --from`."""
