from unfurld.ops.cli.launch import role_command

command = role_command("worker", "Run one worker, under another process manager.")
