import functools
import gzip
import hashlib
import http.server
import io
import tarfile
import threading

import pandas as pd
import pytest

import toolkit
from tests.benchmarks.yardstick import plain_loop, trace_arrays
from tests.loopback import free_port
from tests.support import needs_traces
from toolkit.formats.traces import public

JOBS = "job_id,submission_time,duration,num_gpu\na,0,90.5,12\nb,1500,60,1\n"
NODES = "sn,cpu_milli,memory_mib,gpu,model\nn0,8000,1024,1,T4\nn1,8000,1024,2,V100\n"
PODS = """name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec
p0,1000,0,1,600,V100|V100
p1,1000,0,1,400,V100
p2,1000,0,2,1000,
"""


def loaded(folder, *texts, name="trace.csv", **options):
    paths = [folder / f"{number}{name}" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return toolkit.load_trace(*paths, **options)


def test_a_job_is_a_gang_of_pods_no_larger_than_a_node(tmp_path):
    scenario = loaded(tmp_path, JOBS, nodes=2)
    jobs = toolkit.jobs(scenario)
    assert jobs[["pods", "size", "start", "end"]].to_numpy().tolist() == [
        [2, 12, 0, 90.5],
        [1, 1, 1500, 1560],
    ]
    scenario.save(tmp_path / "saved.yaml")
    assert toolkit.jobs(toolkit.load(tmp_path / "saved.yaml")).equals(jobs)
    assert toolkit.jobs(toolkit.load_trace(pd.read_csv(io.StringIO(JOBS)), nodes=2)).equals(jobs)


@pytest.mark.parametrize(
    "text",
    [
        JOBS.replace(",", ";").replace("90.5", "90,5"),
        "My jobs, March\n\n" + JOBS.replace("\nb", "\n,,,\n\nb"),
        "sep=\t\n" + JOBS.replace(",", "\t"),
        JOBS.replace("job_id,submission_time", "Job ID, Submission Time")
        .replace("\n", ",\r\n")
        .encode("utf-8-sig"),
        JOBS.replace("1500", "1.5E+03").replace(",12", ",12.0").encode("utf-16"),
        gzip.compress(JOBS.encode(), mtime=0),
        '"' + JOBS.replace(",", '"|"').replace("\n", '"\r"')[:-1],
    ],
)
def test_a_spreadsheets_csv_reads_as_the_clean_one(text, tmp_path):
    assert loaded(tmp_path, text, nodes=2).objects == loaded(tmp_path, JOBS, nodes=2).objects


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOBS.replace("1500", '"1,500"'), "row 3: submission_time: '1,500' is ambiguous"),
        (JOBS.replace("60,", "-60,"), "row 3: duration"),
        (JOBS.replace(",12", ",1.5"), "not a whole number"),
        (JOBS.replace("b,", "a,"), "'a' appears twice"),
        (JOBS + "Total,1500,150.5,13\n", "row of totals"),
        (JOBS.replace(",12", ",12,,7"), "row 2: has more than the header's 4 cells"),
        (JOBS.replace("b,", '"b,'), "cannot be read as CSV"),
        (JOBS[:-5], "row 3: has 3 cells"),
        (JOBS.replace("duration", "durration"), "is it 'durration'"),
        ("just,some\nother,table\n", "no header"),
    ],
)
def test_an_ambiguous_or_broken_csv_names_the_cause(text, message, tmp_path):
    with pytest.raises(toolkit.InputError, match=f"trace.csv: .*{message}"):
        loaded(tmp_path, text, nodes=2)


def test_alibabas_shares_and_models(tmp_path):
    def nodes(**options):
        return (
            toolkit.simulate(loaded(tmp_path, PODS, NODES, **options))
            .pods.node.fillna("-")
            .tolist()
        )

    assert nodes() == ["n1", "n1", "-"]
    assert nodes(whole_gpus=True) == ["n0", "n1", "-"]


def test_the_standard_workload_format(tmp_path):
    rows = [
        "2 5 -1 10.5 -1 -1 -1 6 60 -1 1",
        "1 0 -1 100 4 -1 -1 4 -1 -1 0",
        "3 5 -1 9 4 -1 -1 4 9 -1 2",
        "4 5 -1 -1 4 -1 -1 4 9 -1 5",
    ]
    text = "; MaxNodes: 2\n; MaxProcs: 8\n" + "".join(f" {row}{' -1' * 7}\n" for row in rows)
    scenario = loaded(tmp_path, gzip.compress(text.encode()), name="log.swf.gz")
    jobs = toolkit.jobs(toolkit.simulate(scenario, "easy"))
    assert jobs[["pods", "size", "start", "end"]].to_numpy().tolist() == [
        [1, 4, 0, 100],
        [2, 6, 100, 110.5],
    ]
    assert [note[-6:] for note in scenario.notes] == ["row 5.", "row 6."]
    with pytest.raises(toolkit.InputError, match="row 3: expected 18 numbers"):
        loaded(tmp_path, text.replace("10.5 ", ""), name="log.swf")


def test_the_generator_is_seeded():
    first, again, other = (toolkit.synthetic_trace(20, seed=seed).objects for seed in (1, 1, 2))
    assert first == again != other


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Publishes JOBS on loopback under a trace's name. Yields the served folder."""
    (served := tmp_path / "served").mkdir()
    (served / "jobs.csv").write_text(JOBS)
    with tarfile.open(served / "all.tar.gz", "w:gz") as archive:
        archive.add(served / "jobs.csv", "../../inside/jobs.csv")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    monkeypatch.delenv(public.FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        ports = {
            "plain": f"{server.server_port}/",
            "packed": f"{server.server_port}/all.tar.gz",
            "offline": f"{free_port()}/",
        }
        for name, place in ports.items():
            checksums = {"jobs.csv": hashlib.sha256(JOBS.encode()).hexdigest()}
            origin = public.Origin(name, f"http://127.0.0.1:{place}", "The credit", checksums)
            monkeypatch.setitem(public.TRACES, name, (origin, ("jobs.csv",)))
        yield served
        server.shutdown()


@pytest.mark.parametrize("name", ["plain", "packed"])
def test_a_trace_is_downloaded_once_and_credited(name, published):
    assert toolkit.load_trace(name, nodes=2).notes == ("The credit.",)
    for file in published.iterdir():
        file.unlink()
    assert len(toolkit.jobs(toolkit.load_trace(name, nodes=2))) == 2


def test_a_download_with_the_wrong_checksum_is_refused(published):
    (published / "jobs.csv").write_text(JOBS + "c,1,1,1\n")
    with pytest.raises(toolkit.InputError, match="could not be downloaded"):
        toolkit.load_trace("plain", nodes=2)


def test_offline_it_says_which_file_to_put_where_and_a_named_folder_comes_first(
    published, monkeypatch
):
    with pytest.raises(
        toolkit.InputError, match=r"jobs\.csv could not .* put it in .*cache.offline"
    ):
        toolkit.load_trace("offline", nodes=2)
    monkeypatch.setenv(public.FOLDER_VARIABLE, str(published))
    assert len(toolkit.jobs(toolkit.load_trace("offline", nodes=2))) == 2


@needs_traces
def test_the_alibaba_trace_is_placed_as_by_the_plain_loop():
    result = toolkit.simulate(toolkit.load_trace("alibaba-2023", whole_gpus=True), "kube")
    nodes = [life.node for life in result.history.lives]
    assert nodes == plain_loop(*trace_arrays()) and sum(node >= 0 for node in nodes) == 7195


@needs_traces
@pytest.mark.parametrize("policy", ["koordinator", "volcano", "fifo", "sjf", "easy"])
def test_itp_runs_to_the_last_finish(policy):
    figures = toolkit.metrics(
        toolkit.simulate(toolkit.load_trace("itp-cluster04", nodes=80), policy)
    )
    assert figures["ended"] == figures["jobs"] == 15_802


def test_nodes_are_sized_from_the_trace_so_that_no_job_is_split():
    jobs = pd.DataFrame({"submission_time": [0, 0], "duration": [5, 5], "num_cpu": [96, 8]})
    scenario = toolkit.load_trace(jobs, nodes=2)
    assert toolkit.jobs(scenario).pods.tolist() == [1, 1] and "96 CPUs" in scenario.notes[0]


def test_swf_has_exactly_its_processors_or_asks(tmp_path):
    row = "1 0 0 60 100 -1 -1 100 -1 -1 1 1 1 1 1 1 -1 -1\n"
    (path := tmp_path / "log.swf").write_text(f"; MaxNodes: 8\n; MaxProcs: 100\n{row}")
    assert toolkit.metrics(toolkit.load_trace(path))["utilisation"] == 1
    path.write_text(row)
    with pytest.raises(toolkit.InputError, match="cpus_per_node"):
        toolkit.load_trace(path, nodes=2)
