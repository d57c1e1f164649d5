from unfurld.ops.cli.launch import role_command

command = role_command("browser", "Run one browser worker, under another process manager.")
