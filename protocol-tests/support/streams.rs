//! Steps of a story that concern streams groups.

use std::collections::BTreeSet;

use kafka_protocol::messages::streams_group_describe_response::DescribedGroup;
use kafka_protocol::messages::streams_group_heartbeat_request::{Subtopology, TaskIds, Topology};

use super::*;

/// A subtopology id and a partition number.
pub type Task = (StrBytes, i32);

pub fn subtopology(id: &str, sources: &[&Topic]) -> Subtopology {
    let sources = sources.iter().map(|topic| topic.name.clone()).collect();
    Subtopology::default().with_subtopology_id(text(id)).with_source_topics(sources)
}

fn task_list(tasks: &BTreeSet<Task>) -> Option<Vec<TaskIds>> {
    let tasks = Vec::from_iter(tasks);
    let runs = tasks.chunk_by(|left, right| left.0 == right.0).map(|run| {
        TaskIds::default()
            .with_subtopology_id(run[0].0.clone())
            .with_partitions(run.iter().map(|task| task.1).collect())
    });
    Some(runs.collect())
}

/// A member of a streams group, in a process and on a connection of its own.
pub struct Streamer {
    pub client: Client,
    /// What a join sends. It holds the group id and the member id.
    pub join: StreamsGroupHeartbeatRequest,
    pub epoch: i32,
    pub active: BTreeSet<Task>,
    pub standby: BTreeSet<Task>,
    pub statuses: Vec<i8>,
}

impl Streamer {
    pub fn new(broker: &Broker, group: &GroupId, subtopologies: Vec<Subtopology>) -> Self {
        let join = StreamsGroupHeartbeatRequest::default()
            .with_group_id(group.clone())
            .with_member_id(unique("member"))
            .with_process_id(Some(unique("process")))
            .with_rebalance_timeout_ms(FOREVER_MS)
            .with_topology(Some(Topology::default().with_subtopologies(subtopologies)))
            .with_active_tasks(Some(Vec::new()))
            .with_standby_tasks(Some(Vec::new()))
            .with_warmup_tasks(Some(Vec::new()));
        let (active, standby) = Default::default();
        Self { client: broker.client(), join, epoch: 0, active, standby, statuses: Vec::new() }
    }

    /// The only member of a new group, running every task of a new topic.
    #[track_caller]
    pub fn alone(broker: &Broker, partition_count: i32) -> (Self, Topic) {
        let topic = broker.client().create_topic(partition_count);
        let mut member = Self::new(broker, &unique("group"), vec![subtopology("0", &[&topic])]);
        settle([&mut member], partition_count as usize);
        (member, topic)
    }

    /// Another member with the same group and topology, which has not joined yet.
    pub fn colleague(&self, broker: &Broker) -> Self {
        Self::new(broker, &self.group(), self.join.topology.clone().unwrap().subtopologies)
    }

    pub fn group(&self) -> GroupId {
        self.join.group_id.clone()
    }

    /// A heartbeat that says only who sends it.
    pub fn bare_request(&self, epoch: i32) -> StreamsGroupHeartbeatRequest {
        StreamsGroupHeartbeatRequest::default()
            .with_group_id(self.group())
            .with_member_id(self.join.member_id.clone())
            .with_instance_id(self.join.instance_id.clone())
            .with_member_epoch(epoch)
    }

    /// Takes on the epoch, tasks and statuses of the reply.
    pub fn send(
        &mut self,
        request: &StreamsGroupHeartbeatRequest,
    ) -> Result<StreamsGroupHeartbeatResponse, ResponseError> {
        let reply = self.client.call(1, request);
        status(reply.error_code)?;
        self.epoch = reply.member_epoch;
        for (own, told) in [(&mut self.active, &reply.active_tasks), (&mut self.standby, &reply.standby_tasks)] {
            if let Some(told) = told {
                let tasks =
                    told.iter().flat_map(|ids| ids.partitions.iter().map(|&index| (ids.subtopology_id.clone(), index)));
                *own = tasks.collect();
            }
        }
        if let Some(statuses) = &reply.status {
            self.statuses = statuses.iter().map(|status| status.status_code).collect();
        }
        Ok(reply)
    }

    pub fn describe(&mut self) -> DescribedGroup {
        self.client.call(1, &StreamsGroupDescribeRequest::default().with_group_ids(vec![self.group()])).groups.remove(0)
    }
}

impl Heartbeater for Streamer {
    type Unit = Task;

    fn beat(&mut self) -> Result<(), ResponseError> {
        let request = match self.epoch {
            0 => self.join.clone(),
            epoch => self
                .bare_request(epoch)
                .with_active_tasks(task_list(&self.active))
                .with_standby_tasks(task_list(&self.standby))
                .with_warmup_tasks(Some(Vec::new())),
        };
        self.send(&request).map(drop)
    }

    fn owned(&self) -> &BTreeSet<Task> {
        &self.active
    }

    fn is_group_settled(&mut self) -> bool {
        self.describe().group_state == *"Stable"
    }
}
