"""Several nodes on one PostgreSQL database. Each node holds its own in-memory copy of the sessions that it serves.

The rest of rpd uses the interface of `SingleNodeCluster`, and each session's `log.peers`.
"""

from rpd.sessions.services import Services
from rpd.sessions.single_node import SessionOpener, SingleNodeCluster
lazy from rpd.cluster.node import ClusterNode


def create_cluster(services: Services, open_session: SessionOpener) -> SingleNodeCluster:
    if services.config.settings.database_url is None:
        return SingleNodeCluster(services)
    return ClusterNode(services, open_session)
