module: jfAnalysis

entity_models:
  - name: NDJFAnalysis
    description: Analyses diffraction frames as they arrive, and passes them on with their results
    parameters:
      PORT:
        type: id
        description: The plugin's own port
      P:
        type: str
        description: The first part of the PVs' prefix
      R:
        type: str
        description: The second part of that prefix
      NDARRAY_PORT:
        type: object
        description: The port that the frames come from
      NDARRAY_ADDR:
        type: int
        description: Their address on that port
        default: 0
      QUEUE:
        type: int
        description: Frames that may wait for analysis
        default: 64
      BLOCK:
        type: int
        description: 1 makes the detector's thread wait for each frame's analysis
        default: 0
      MAX_THREADS:
        type: int
        description: The most that NumThreads may be
        default: 16
      ENABLED:
        type: int
        description: EnableCallbacks at start-up. A disabled plugin passes no frames on
        default: 1
      TIMEOUT:
        type: int
        description: The records' time-out, in seconds
        default: 1
      XMLSIZE:
        type: int
        description: Characters that NDAttributesFile holds
        default: 32768
      FILE_ASG:
        type: str
        description: The access security group of the PVs that reach files
        default: DEFAULT
      PIN_BUFFERS:
        type: bool
        description: Make all of the IOC's frame buffers ones that the GPU reads directly
        default: true
      SPOT_TABLE:
        type: bool
        description: Serve the spots as one table. It needs an ADCore built with WITH_PVA=YES
        default: false

    pre_init:
      - value: |
          {% if PIN_BUFFERS %}NDJFAnalysisPinBuffers{% endif %}
          NDJFAnalysisConfigure("{{PORT}}", {{QUEUE}}, {{BLOCK}}, "{{NDARRAY_PORT}}", {{NDARRAY_ADDR}}, 0, 0, 0, 0, {{MAX_THREADS}})
          {% if SPOT_TABLE %}jfSpotTableConfigure("{{PORT}}", "{{P}}{{R}}SpotTable"){% endif %}

    databases:
      - file: $(JFANALYSIS)/db/NDJFAnalysis.template
        args:
          P:
          R:
          PORT:
          NDARRAY_PORT:
          NDARRAY_ADDR:
          ENABLED:
          TIMEOUT:
          XMLSIZE:
          FILE_ASG:

  - name: jfReplay
    description: A detector that plays an HDF5 file or the simulator
    parameters:
      PORT:
        type: id
        description: The driver's own port
      P:
        type: str
        description: The first part of the PVs' prefix
      R:
        type: str
        description: The second part of that prefix

    pre_init:
      - value: |
          jfReplayConfigure("{{PORT}}", 0, 0, 0, 0)

    databases:
      - file: $(JFANALYSIS)/db/jfReplay.template
        args:
          P:
          R:
          PORT:
