# The bookkeeping. It stays on the submitting host, and holds no slot.


checkpoint await_inputs:
    """The round opens only once a host workflow has made the sweep's programs and inputs."""
    input:
        SWEEP.upstream,
    output:
        touch(SWEEP.path("{sweep_token}.ready")),
    localrule: True
    threads: 0


rule aggregate_config:
    """Fold a config's repetitions, append its row and offer it to the incumbent."""
    input:
        SWEEP.runs_of_batch,
    output:
        touch(SWEEP.path(".jobs/{sweep_job}.row")),
    localrule: True
    threads: 0
    run:
        SWEEP.aggregate(wildcards)


checkpoint admit_wave:
    """Apply the cutoff and admit the next wave; at the end, write the reports."""
    output:
        touch(SWEEP.path(".jobs/{sweep_job}.wave")),
    localrule: True
    threads: 0
    run:
        SWEEP.admit_wave(wildcards)


rule name_winner:
    """The finished sweep, as a file that other rules can depend on."""
    input:
        SWEEP.next_wave,
        SWEEP.jobs_in_flight,
    output:
        SWEEP.path(".jobs/{sweep_token}.winner.json"),
    localrule: True
    threads: 0
    run:
        SWEEP.name_winner(wildcards)


rule render_page:
    """A sweep writes the page itself. This rule names it for `--report`, and writes it again."""
    output:
        report(SWEEP.path("report.html"), caption="../report/page.rst", category="Sweep"),
    localrule: True
    run:
        SWEEP.render_page(wildcards)
