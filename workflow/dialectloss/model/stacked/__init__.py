"""The rows and designs of the models of the stacked waves."""
