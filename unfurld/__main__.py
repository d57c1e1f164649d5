from unfurld.ops.cli import main

main()
