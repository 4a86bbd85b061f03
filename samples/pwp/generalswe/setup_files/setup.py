def setup(env, task):
    env.copy_to_container(task["project"], "/home/devuser/evaluation")


def solve(env, task):
    for name, text in task["reference_solution"].items():
        if text is None:
            env.run_command(["rm", name])
        else:
            env.file_write(name, text)
