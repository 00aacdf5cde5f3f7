use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::Session;
use crate::broker::NodeStatus;
use crate::cli::output::table;
use crate::model::Quoted;

#[derive(Subcommand)]
pub enum Action {
    /// List the nodes, with how many partitions each leads
    List,
    /// Close a node's connections, and hand its partitions and groups to others
    Stop {
        /// The node's id
        node: i32,
    },
    /// Start a stopped node; as on Kafka, it leads again after an election
    Start {
        /// The node's id
        node: i32,
    },
    /// Make another replica the leader of a partition
    MoveLeader {
        /// The topic's name
        topic: String,
        /// The partition's number
        partition: i32,
        /// The new leader
        #[arg(long, value_name = "NODE")]
        to: i32,
    },
    /// Make another node the coordinator of a group or a transactional id
    MoveCoordinator {
        /// A group's id, or a transactional id
        id: String,
        /// The new coordinator
        #[arg(long, value_name = "NODE")]
        to: i32,
    },
}

impl Action {
    pub fn run(self, session: &Session) -> Result<()> {
        let (path, body, done) = match self {
            Self::List => return list(session),
            Self::Stop { node } => (format!("nodes/{node}/stop"), json!({}), format!("stopped node {node}")),
            Self::Start { node } => (format!("nodes/{node}/start"), json!({}), format!("started node {node}")),
            Self::MoveLeader { topic, partition, to } => {
                let done = format!("node {to} leads partition {partition} of {}", Quoted(&topic));
                ("leader".into(), json!({ "topic": topic, "partition": partition, "node": to }), done)
            }
            Self::MoveCoordinator { id, to } => (
                "coordinator".into(),
                json!({ "id": id, "node": to }),
                format!("node {to} coordinates {}", Quoted(&id)),
            ),
        };
        session.post(&format!("/api/cluster/{path}"), &body, |_| done)
    }
}

fn list(Session { api, output }: &Session) -> Result<()> {
    let nodes: Vec<NodeStatus> = api.get("/api/cluster/nodes")?;
    let row = |node: &NodeStatus| {
        [node.id.to_string(), if node.running { "running" } else { "stopped" }.into(), node.leads.to_string()]
    };
    output.print(&nodes, || table(["NODE", "STATE", "LEADS"], nodes.iter().map(row)))
}
