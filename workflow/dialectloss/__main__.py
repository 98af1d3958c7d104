from dialectloss.cli import main

main()
