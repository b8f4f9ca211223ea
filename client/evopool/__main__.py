from evopool.cli.main import main

raise SystemExit(main())
