import configparser


def eval(env, task):
    """The script runs in the sandbox, and on other notes too, so that printing one number does not pass."""
    for notes in (task["notes"], "one  two\n\nthree", ""):
        env.file_write("notes.txt", notes)
        output, code = env.run_command("python3 count.py", timeout=20)
        if code != 0 or output.strip() != str(len(notes.split())):
            env.file_write("notes.txt", task["notes"])
            return {"score": 0, "hint": "count.py does not print the number of words in notes.txt."}
    env.file_write("notes.txt", task["notes"])
    return True


def eval_settings(env, wanted):
    settings = configparser.ConfigParser()
    settings.read_string(env.file_read("server.ini") or "")
    return {name: settings.get("server", name, fallback=None) == value for name, value in wanted.items()}
