from raam.cli import main

main()
