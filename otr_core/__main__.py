from otr_core.cli import main

raise SystemExit(main())
