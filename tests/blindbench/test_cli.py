def test_an_unknown_command_is_bad_input_and_lists_the_commands(installation):
    assert "validate" in installation.run("frob", status=2).stderr
