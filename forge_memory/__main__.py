from forge_memory.cli.main import main

main()
