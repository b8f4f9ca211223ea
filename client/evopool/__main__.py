from evopool.cli.main import program

raise SystemExit(program())
