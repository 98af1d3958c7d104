"""NUTS sampling with CmdStan."""
