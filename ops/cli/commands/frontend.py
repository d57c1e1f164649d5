from unfurld.ops.cli.launch import role_command

command = role_command("frontend", "Run one frontend, under another process manager.")
