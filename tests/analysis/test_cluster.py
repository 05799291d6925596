import pytest

from otr_core import InputError
from otr_core.basics.cluster import on_cluster
from otr_core.basics.run import Run
from tests.studies import fit, trial

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_same_rule():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster:
        workers = []

        def stop_a_worker(share, message):
            if share > 0.05 and not workers:
                workers.append(next(iter(cluster.workers.values())))
                workers[0].process.process.kill()

        with on_cluster(cluster.scheduler_address):
            assert Run().map(lambda *_: distributed.get_worker().name, [0])[0] in (0, 1)
            remote = fit(trial(), progress=stop_a_worker)
    assert workers
    alone = fit(trial())
    assert remote.summary() == alone.summary()
    assert remote.rule.recommend(trial()).equals(alone.rule.recommend(trial()))


def test_an_address_that_is_none_is_refused():
    with pytest.raises(InputError, match="No Dask scheduler"), on_cluster("nonsense://"):
        pass
