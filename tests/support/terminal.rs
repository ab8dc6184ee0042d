//! A command on a terminal of its own, which `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use super::client::WATCHDOG;

pub struct Terminal {
    child: Child,
    output: Receiver<Vec<u8>>,
    shown: Vec<u8>,
}

impl Terminal {
    /// Has `sh` run `line`, in the folder and with the changes to the environment that `like` has.
    pub fn start(like: &Command, line: &str) -> Self {
        let mut script = Command::new(which::which("script").unwrap());
        script.args(["--quiet", "--return", "--command", line, "/dev/null"]);
        for (name, value) in like.get_envs() {
            match value {
                Some(value) => script.env(name, value),
                None => script.env_remove(name),
            };
        }
        if let Some(folder) = like.get_current_dir() {
            script.current_dir(folder);
        }
        script.env("SHELL", "/bin/sh");
        let script = script.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = script.spawn().unwrap();
        let (mut pipe, (sender, output)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self {
            child,
            output,
            shown: Vec::new(),
        }
    }

    pub fn shown(&self) -> String {
        String::from_utf8_lossy(&self.shown).replace("\r\n", "\n")
    }

    /// Reads on until what has been shown is as wanted. False if the command ends first.
    pub fn shows(&mut self, is_wanted: impl Fn(&str) -> bool) -> bool {
        loop {
            match self.output.recv_timeout(WATCHDOG) {
                Ok(bytes) => self.shown.extend(bytes),
                Err(RecvTimeoutError::Disconnected) => return false,
                Err(RecvTimeoutError::Timeout) => panic!("it hangs after: {}", self.shown()),
            }
            if is_wanted(&self.shown()) {
                return true;
            }
        }
    }

    /// Answers each question with "y". Gives all that was shown, and whether the command succeeded.
    pub fn finish(mut self) -> (String, bool) {
        while self.shows(|shown| shown.ends_with("[y/N] ")) {
            let keyboard = self.child.stdin.as_mut().unwrap();
            keyboard.write_all(b"y\n").unwrap();
        }
        let _open = self.child.stdin.take();
        (self.shown(), self.child.wait().unwrap().success())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
