//! Starts, stops and restarts a broker process. It stands alone, so that other test programs can include it by path.

#![allow(dead_code, reason = "each program that includes this file uses a part of it")]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// How long to wait for what should happen at once. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ottla,
    Kafka,
}

impl Kind {
    /// The broker that `OTTLA_TEST_BROKER` names.
    pub fn under_test() -> Self {
        match std::env::var("OTTLA_TEST_BROKER").as_deref() {
            Err(_) | Ok("ottla") => Self::Ottla,
            Ok("kafka") => Self::Kafka,
            Ok(other) => panic!("OTTLA_TEST_BROKER is {other:?}: set it to ottla or kafka"),
        }
    }
}

/// The command line of a broker that is yet to start.
#[derive(Clone, Debug)]
pub struct Launch {
    kind: Kind,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    open_file_limit: Option<u32>,
    ephemeral: bool,
}

impl Launch {
    pub fn new(kind: Kind) -> Self {
        Self { kind, arguments: Vec::new(), environment: Vec::new(), open_file_limit: None, ephemeral: false }
    }

    /// Adds arguments of `ottla serve` or of `scripts/kafka serve`, whichever this is.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.arguments.extend(flags.iter().map(ToString::to_string));
        self
    }

    pub fn settings(self, settings: &[(&str, &str)]) -> Self {
        settings.iter().fold(self, |launch, (key, value)| launch.flags(&["--set", &format!("{key}={value}")]))
    }

    pub fn environment(mut self, variables: &[(&str, &str)]) -> Self {
        self.environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    /// Starts Ottla under `ulimit -n`.
    pub fn open_file_limit(self, limit: u32) -> Self {
        Self { open_file_limit: Some(limit), ..self }
    }

    /// Adds listeners on free ports. `listener.security.protocol.map` must name them.
    pub fn listeners(self, names: &[&str]) -> Self {
        match self.kind {
            Kind::Kafka => names.iter().fold(self, |launch, name| launch.flags(&["--listener", name])),
            Kind::Ottla => {
                let further: String = names.iter().map(|name| format!(",{name}://localhost:0")).collect();
                self.settings(&[("listeners", &format!("PLAINTEXT://localhost:0{further}"))])
            }
        }
    }

    /// The broker keeps nothing over a restart and clears up after itself, as one that lives in a static must.
    pub fn ephemeral(mut self) -> Self {
        self.ephemeral = true;
        self
    }

    /// Returns once the broker has said that it is ready.
    pub fn start(self) -> Process {
        let folder = (!self.ephemeral).then(|| TempDir::with_prefix("ottla-test-").unwrap());
        let log = Arc::new(Log::default());
        let (running, address) = Running::spawn(&self, folder.as_ref().map(TempDir::path), 0, &log);
        Process { launch: self, address, log, running: Some(running), port_holder: None, folder }
    }

    fn command(&self, folder: Option<&Path>, port: u16) -> Command {
        let mut command = match self.kind {
            Kind::Ottla if let Some(limit) = self.open_file_limit => {
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!(r#"ulimit -n {limit} && exec "$0" "$@""#), env!("CARGO_BIN_EXE_ottla")]);
                shell
            }
            Kind::Ottla => Command::new(env!("CARGO_BIN_EXE_ottla")),
            Kind::Kafka => Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/kafka")),
        };
        match self.kind {
            Kind::Ottla => command.args(["serve", "--listen", &format!("localhost:{port}")]),
            Kind::Kafka => command.args(["serve", "--port", &port.to_string()]),
        };
        match folder {
            Some(folder) => command.arg("--data-dir").arg(folder),
            None => command.args((self.kind == Kind::Ottla).then_some("--ephemeral")),
        };
        command.args(&self.arguments).envs(self.environment.clone());
        command
    }
}

/// A broker that ends when this is dropped, or failing that when the test program does.
pub struct Process {
    launch: Launch,
    address: String,
    log: Arc<Log>,
    running: Option<Running>,
    port_holder: Option<TcpStream>,
    folder: Option<TempDir>,
}

impl Process {
    pub fn kind(&self) -> Kind {
        self.launch.kind
    }

    /// `localhost:PORT`, which a restart keeps.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The URL of Ottla's HTTP port, which a restart changes.
    pub fn console(&self) -> &str {
        &self.running.as_ref().expect("the broker is stopped").console
    }

    /// What the broker printed after its first address.
    pub fn banner(&self) -> &str {
        &self.running.as_ref().expect("the broker is stopped").banner
    }

    /// The address of a further listener, which a restart changes.
    pub fn listener(&self, name: &str) -> &str {
        let line = self.banner().lines().find(|line| line.contains(&format!("(listener {name},")));
        line.and_then(|line| line.split_whitespace().nth(1)).expect("there is no such listener")
    }

    pub fn port(&self) -> u16 {
        self.address.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// For Kafka, the id of the JVM.
    pub fn pid(&self) -> u32 {
        self.running.as_ref().expect("the broker is stopped").broker_pid
    }

    pub fn data_dir(&self) -> &Path {
        self.folder.as_ref().expect("the broker is ephemeral").path()
    }

    /// The lines written to standard error so far, over all restarts.
    pub fn log(&self) -> Vec<String> {
        self.log.lines.lock().clone()
    }

    /// Waits for a line of the log that holds every one of `parts`, and returns the first such.
    #[track_caller]
    pub fn wait_for_log(&self, parts: &[&str]) -> String {
        let deadline = Instant::now() + PATIENCE;
        let mut lines = self.log.lines.lock();
        loop {
            if let Some(line) = lines.iter().find(|line| parts.iter().all(|part| line.contains(part))) {
                return line.clone();
            }
            assert!(!self.log.grown.wait_until(&mut lines, deadline).timed_out(), "no log line has all of {parts:?}");
        }
    }

    /// Sends SIGKILL and waits for the end.
    pub fn kill(&mut self) {
        self.stop(Signal::KILL);
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&mut self) -> ExitStatus {
        self.stop(Signal::TERM)
    }

    /// Sends `signal` and waits for the end. The log is complete afterwards.
    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.port_holder = hold_port(&self.address).ok();
        let running = self.running.take().expect("the broker is stopped already");
        let pid = running.broker_pid;
        running.end(pid, signal)
    }

    /// Starts a stopped broker on the same folder and port.
    pub fn start_again(&mut self) {
        assert!(self.running.is_none(), "the broker is still running");
        let folder = self.folder.as_ref().map(TempDir::path);
        self.running = Some(Running::spawn(&self.launch, folder, self.port(), &self.log).0);
        self.port_holder = None;
    }

    /// SIGKILL, then a start on the same folder and port.
    pub fn restart(&mut self) {
        self.kill();
        self.start_again();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(running) = self.running.take() {
            let pid = running.child.id();
            running.end(pid, if self.kind() == Kind::Ottla { Signal::KILL } else { Signal::TERM });
        }
        let log = self.log().join("\n");
        if std::thread::panicking() {
            eprintln!("---- log of the broker at {} ----\n{log}", self.address);
        } else {
            assert!(!log.contains("panicked at"), "the broker panicked:\n{log}");
        }
    }
}

/// Opens a connection that the broker has accepted. While it lingers, the system gives the broker's port to nobody who
/// asks for a free one, so the port is still there for a restart.
fn hold_port(address: &str) -> std::io::Result<TcpStream> {
    const API_VERSIONS_V0: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 0, 0xff, 0xff];
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(&API_VERSIONS_V0)?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}

#[derive(Default)]
struct Log {
    lines: Mutex<Vec<String>>,
    grown: Condvar,
}

struct Running {
    /// Ottla itself, or the script that runs Kafka.
    child: Child,
    broker_pid: u32,
    banner: String,
    console: String,
    /// A shell that ends `child` when its input closes, which it does however the test program ends.
    watchdog: Child,
    log_reader: JoinHandle<()>,
}

impl Running {
    fn spawn(launch: &Launch, folder: Option<&Path>, port: u16, log: &Arc<Log>) -> (Self, String) {
        let mut command = launch.command(folder, port);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let watchdog = Command::new("sh")
            .args(["-c", r#"read -r _; kill "$0""#, &child.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();

        let (stderr, sink) = (BufReader::new(child.stderr.take().unwrap()), Arc::clone(log));
        let log_reader = std::thread::spawn(move || {
            for line in stderr.split(b'\n').map_while(Result::ok) {
                sink.lines.lock().push(String::from_utf8_lossy(&line).into_owned());
                sink.grown.notify_all();
            }
        });

        let (mut broker_pid, mut console) = (child.id(), String::new());
        let mut stdout = BufReader::new(child.stdout.as_mut().unwrap());
        let address = stdout.by_ref().lines().map_while(Result::ok).find_map(|line| {
            let mut words = line.split_whitespace();
            match (words.next()?, words.next()?) {
                ("address", address) => return Some(address.to_owned()),
                ("console", url) => console = url.into(),
                ("process", pid) => broker_pid = pid.parse().unwrap(),
                _ => {}
            }
            None
        });
        // It is printed with one write.
        let banner = String::from_utf8_lossy(stdout.buffer()).into_owned();
        let running = Self { child, broker_pid, banner, console, watchdog, log_reader };
        let Some(address) = address else {
            let status = running.end(broker_pid, Signal::TERM);
            panic!("{command:?} ended with {status} before it was ready:\n{}", log.lines.lock().join("\n"));
        };
        (running, address)
    }

    fn end(mut self, pid: u32, signal: Signal) -> ExitStatus {
        // The watchdog goes before the child is reaped, so that it can never signal an id that was given out again.
        self.watchdog.kill().unwrap();
        self.watchdog.wait().unwrap();
        // This fails only if the process has ended by itself, which its status shows.
        let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
        let status = self.child.wait().unwrap();
        self.log_reader.join().unwrap();
        status
    }
}
