from unfurld.ops.cli.main import main

main()
