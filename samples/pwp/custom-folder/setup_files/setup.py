def setup(env, task):
    env.file_write("notes.txt", task["notes"])


def setup_settings(env, task):
    env.file_write("server.ini", "[server]\nhost = localhost\nport = 8080\ntls = off\n")
