//! The two halves of a connection to the controller.

#[cfg(target_os = "linux")]
pub use linux::{SocketReader, SocketWriter, split_socket};
#[cfg(not(target_os = "linux"))]
pub use plain::{SocketReader, SocketWriter, split_socket};

#[cfg(not(target_os = "linux"))]
mod plain {
    use interprocess::local_socket::tokio::Stream;

    pub type SocketReader = tokio::io::ReadHalf<Stream>;
    pub type SocketWriter = tokio::io::WriteHalf<Stream>;

    pub fn split_socket(stream: Stream) -> std::io::Result<(SocketReader, SocketWriter)> {
        Ok(tokio::io::split(stream))
    }
}

/// tokio always asks to hear of room in a socket, and Linux then wakes the sender each time that
/// the other end reads. The ends of tokio's pipes ask only for what they need.
#[cfg(target_os = "linux")]
mod linux {
    use std::io::{ErrorKind, Result, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use interprocess::local_socket::tokio::Stream;
    use tokio::io::AsyncWrite;
    use tokio::net::unix::pipe::{Receiver, Sender};

    pub type SocketReader = Receiver;

    pub struct SocketWriter {
        /// It does not block.
        socket: UnixStream,
        /// The same socket, from when it is full until a write has gone through whole.
        watched: Option<Sender>,
    }

    pub fn split_socket(stream: Stream) -> Result<(SocketReader, SocketWriter)> {
        let Stream::UdSocket(stream) = stream;
        let (socket, watched) = (UnixStream::from(OwnedFd::try_from(stream)?), None);
        let reader = Receiver::from_owned_fd_unchecked(socket.try_clone()?.into())?;
        Ok((reader, SocketWriter { socket, watched }))
    }

    impl AsyncWrite for SocketWriter {
        fn poll_write(
            mut self: Pin<&mut Self>,
            task: &mut Context,
            bytes: &[u8],
        ) -> Poll<Result<usize>> {
            let Self { socket, watched } = &mut *self;
            let sender = match watched {
                Some(sender) => sender,
                None => match socket.write(bytes) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        watched.insert(Sender::from_owned_fd_unchecked(socket.try_clone()?.into())?)
                    }
                    written => return Poll::Ready(written),
                },
            };
            let written = ready!(Pin::new(sender).poll_write(task, bytes))?;
            watched.take_if(|_| written == bytes.len());
            Poll::Ready(Ok(written))
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
            Poll::Ready(self.socket.shutdown(std::net::Shutdown::Write))
        }
    }
}
