"""Made-up samples of the published formats, each with some of its awkward cases."""

import json

import pandas as pd
import pytest

import toolkit

HELIOS = """\
job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
1,uAAAA,vcXx1,12,48,2,COMPLETED,2020-06-01 00:01:00,2020-06-01 00:05:00,2020-06-01 01:05:00,3600,240
2,uBBBB,vcXx1,0,2,1,FAILED,2020-06-01 00:02:00,2020-06-01 00:02:00,2020-06-01 00:02:09,9,0
"""
KALOS = """\
job_id,user,gpu_num,submit_time,start_time,end_time,fail_time,duration,queue
dlcx,u1,8,2023-05-02 00:01:00+08:00,2023-05-02 00:02:00+08:00,2023-05-02 00:03:00+08:00,,120,60.0
"""
ATTEMPT = {"start_time": "2017-11-01 00:02:00", "end_time": "2017-11-01 00:03:00"}
ATTEMPT["detail"] = [{"ip": "m1", "gpus": ["gpu0", "gpu1"]}, {"ip": "m2", "gpus": ["gpu3"]}]
PHILLY = [
    {
        "jobid": f"application_1_{n}",
        "vc": "0042e1",
        "submitted_time": "2017-11-01 00:01:00",
        "attempts": own,
    }
    for n, own in enumerate(
        [
            [ATTEMPT, ATTEMPT | {"end_time": "2017-11-01 00:12:00"}],
            [ATTEMPT | {"end_time": "None"}],
            [],
        ]
    )
]
SACCT = """JobID|Account|Submit|Start|End|Timelimit|AllocTRES|
7_1|lab|2025-01-06T00:01:00|2025-01-06T00:02:00|2025-01-07T00:02:00|2-00:00:00|cpu=8,gres/gpu:h100=4,gres/gpu=4,mem=9G,node=2|
7_1.batch|lab|2025-01-06T00:01:00|2025-01-06T00:02:00|2025-01-07T00:02:00||cpu=4,node=1|
8|lab|2025-01-06T00:01:00|None|2025-01-06T00:09:00|UNLIMITED||
"""
V2020 = {
    "pai_job_table.csv": "j1,i1,u9,Terminated,60.0,900.0\nj2,i2,u9,Waiting,70.0,\n",
    "pai_task_table.csv": "j1,ps,1.0,Terminated,100.0,900.0,200.0,1.5,,\n"
    "j1,worker,3.0,Terminated,110.0,890.0,400.0,2.25,50.0,T4\n",
    "pai_machine_spec.csv": "m1,T4,96,512,2\nm2,CPU,96,512,0\n",
}
V2025 = """\
instance_sn,app_name,cpu_request,gpu_request,memory_request,creation_time,scheduled_time,deletion_time
instance_0,app_3,8,1,64.0,60.0,70.0,570.0
"""
V2026 = {
    "node_info_df.csv": "gpu_model,gpu_capacity_num,cpu_num,node_name\nA10,1,128,0\nH800,8,192,1\n",
    "job_info_df.csv": "job_name,organization,gpu_model,cpu_request,gpu_request,worker_num,"
    "submit_time,duration,job_type\n5,12,H800,4.0,1.0,3,60.0,30.0,HP\n",
}
MACHINES = "machineId, number of GPUs, single GPU mem\nm1,2, 12GB\nm2,8, 24GB\n"


@pytest.mark.parametrize(
    ("files", "nodes", "job"),
    [
        ({"cluster_log.csv": HELIOS}, 2, ("vcXx1", 2, 12, 3600)),
        ({"trace_kalos.csv": KALOS}, 2, ("u1", 1, 8, 60)),
        ({"cluster_job_log": json.dumps(PHILLY)}, 2, ("0042e1", 1, 3, 600)),
        (
            {"cluster_job_log": json.dumps(PHILLY), "cluster_machine_list": MACHINES},
            None,
            ("0042e1", 1, 3, 600),
        ),
        ({"sacct.txt": SACCT}, 2, ("lab", 2, 4, 86400)),
        (V2020, None, ("u9", 4, 1.5, 800)),
        ({"v2025.csv": V2025}, 2, ("app_3", 1, 1, 500)),
        (V2026, None, ("12", 3, 3, 30)),
    ],
)
def test_a_published_format_gives_its_one_job_that_ran(tmp_path, files, nodes, job):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    scenario = toolkit.load_trace([tmp_path / name for name in files], nodes=nodes)
    scenario.save(tmp_path / "saved.json")
    for own in (scenario, toolkit.load(tmp_path / "saved.json")):
        (row,) = toolkit.jobs(toolkit.simulate(own, "fifo")).itertuples()
        assert (row.start, row.tenant, row.pods, row.size, row.completion) == (60, *job)


def test_ones_own_table_may_have_dates_a_tenant_and_its_own_names():
    times = pd.to_datetime(["2025-02-01 00:10", "2025-02-02 00:00"])
    mine = pd.DataFrame(
        {"Sent": times, "secs": 5, "cards": [1, 2], "lab": ["x", "y"], "gpu": "A100"}
    )
    names = {"submission_time": "Sent", "duration": "secs", "num_gpu": "cards", "tenant": "lab"}
    found = toolkit.metrics_by(scenario := toolkit.load_trace(mine, nodes=1, columns=names))
    assert found.jobs.to_dict() == {"x": 1, "y": 1}
    assert toolkit.jobs(scenario).arrival.tolist() == [600, 86400]
    with pytest.raises(toolkit.InputError, match="not a date such as"):
        toolkit.load_trace(mine.assign(Sent="01/02/2025"), nodes=1, columns=names)


def test_a_job_cancelled_before_it_started_is_said_never_to_have_run(tmp_path):
    (tmp_path / "sacct.txt").write_text(SACCT)
    notes = toolkit.load_trace(tmp_path / "sacct.txt", nodes=2).notes
    assert any("never ran" in str(note) for note in notes)
