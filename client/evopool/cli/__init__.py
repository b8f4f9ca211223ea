"""The command line. Modules that declare commands import nothing heavy: `--help` is instant."""
