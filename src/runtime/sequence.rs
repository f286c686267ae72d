//! Launches that are checked once and replayed many times.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::signature::ReadBytes;
use super::stream::require_device;
use super::{Error, GridRequest, Kernel, Stream, Task, Turn, Values};
use crate::device::{self, Device, DeviceError, Graph, Memory, NoHostMemory, Progress, Step};

/// No further launch is begun in a slice after this long.
const SLICE: Duration = Duration::from_millis(1);

pub struct Recording {
    device: Arc<dyn Device>,
    steps: Vec<Step>,
    /// That of each step, to explain its faults.
    kernels: Vec<Arc<Kernel>>,
}

impl Recording {
    pub fn new(device: Arc<dyn Device>) -> Self {
        Self { device, steps: Vec::new(), kernels: Vec::new() }
    }

    pub fn add(
        &mut self,
        kernel: Arc<Kernel>,
        request: &GridRequest,
        values: &mut Values,
        read_bytes: ReadBytes<'_>,
    ) -> Result<(), Error> {
        require_device("a sequence", &self.device, kernel.device())?;
        let Some(step) = kernel.step(request, values, read_bytes)? else { return Ok(()) };
        let mut pointers = step.arguments.pointers.iter();
        if let Some(pointer) = pointers.find(|it| matches!(it.memory, Memory::Host { .. })) {
            let problem =
                "must be a DeviceBuffer: a sequence has no arrays, direct buffers or results";
            return Err(kernel.refuse(pointer.parameter as usize, problem));
        }
        self.steps.push(step);
        self.kernels.push(kernel);
        Ok(())
    }

    /// Leaves this recording empty.
    pub fn finish(&mut self) -> Result<Sequence, Error> {
        let recording = std::mem::replace(self, Self::new(self.device.clone()));
        let graph =
            if recording.steps.is_empty() { None } else { self.device.record(&recording.steps)? };
        Ok(Sequence { recording, graph })
    }
}

pub struct Sequence {
    recording: Recording,
    graph: Option<Arc<dyn Graph>>,
}

impl Sequence {
    /// Nothing runs until [`Task::advance`], unless the stream takes the whole at once.
    pub fn replay(self: Arc<Self>, stream: Option<&Arc<Stream>>) -> Result<Box<dyn Task>, Error> {
        let Recording { device, steps, .. } = &self.recording;
        let mut current = self.graph.clone().map(Graph::launch);
        let begun = if current.is_some() { steps.len() } else { 0 };
        let enqueue = |queue: &dyn device::Stream| {
            Ok(current.as_mut().map_or(Ok(false), |graph| graph.enqueue(queue))?)
        };
        let turn = stream.map(|stream| stream.submit(device, enqueue)).transpose()?.flatten();
        Ok(Box::new(Replay { current, begun, sequence: self, _turn: turn }))
    }
}

struct Replay {
    /// A step, or the graph of all.
    current: Option<Box<dyn device::Launch>>,
    begun: usize,
    sequence: Arc<Sequence>,
    _turn: Option<Turn>,
}

impl Replay {
    fn run_slice(&mut self) -> Result<Progress, DeviceError> {
        let start = Instant::now();
        loop {
            if let Some(launch) = &mut self.current
                && launch.advance(&mut NoHostMemory)? == Progress::Unfinished
            {
                return Ok(Progress::Unfinished);
            }
            self.current = None;
            let Some(step) = self.sequence.recording.steps.get(self.begun) else {
                return Ok(Progress::Finished);
            };
            self.begun += 1;
            self.current = Some(step.kernel.clone().launch(step.grid, step.arguments.clone())?);
            if start.elapsed() > SLICE {
                return Ok(Progress::Unfinished);
            }
        }
    }
}

impl Task for Replay {
    fn advance(&mut self) -> Result<Progress, Error> {
        self.run_slice().map_err(|error| {
            let (step, error) = match error {
                DeviceError::InStep(step, error) => (step, *error),
                other => (self.begun - 1, other),
            };
            self.sequence.recording.kernels[step].explain(error)
        })
    }
}
