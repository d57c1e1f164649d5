from unfurld.ops.cli.launch import role_command

command = role_command("scheduler", "Run one watch scheduler, under another process manager.")
