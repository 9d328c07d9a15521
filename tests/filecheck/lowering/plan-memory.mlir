// RUN: npuc-opt %s -p plan-memory | filecheck %s

// Offsets are whole cache lines. The output is the caller's, and so has none.
// CHECK-LABEL: @reuse(
// CHECK-NEXT: %a = loop.alloc at 0 :
// CHECK-NEXT: %b = loop.alloc at 64 :
// CHECK-NEXT: %c = loop.alloc at 0 :
// CHECK-NEXT: %y = loop.alloc :
func.func @reuse(%x: memref<3xf32>) -> memref<3xf32> {
  %a = loop.alloc : memref<3xf32>
  %b = loop.alloc : memref<3xf32>
  %c = loop.alloc : memref<3xf32>
  %y = loop.alloc : memref<3xf32>
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%x) outs(%a)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%a) outs(%b)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%b) outs(%c)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%c) outs(%y)
  }
  func.return %y : memref<3xf32>
}

// CHECK-LABEL: @still_live(
// CHECK: %c = loop.alloc at 128 :
func.func @still_live(%x: memref<3xf32>) -> memref<3xf32> {
  %a = loop.alloc : memref<3xf32>
  %b = loop.alloc : memref<3xf32>
  %c = loop.alloc : memref<3xf32>
  %y = loop.alloc : memref<3xf32>
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%x) outs(%a)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%a) outs(%b)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%b) outs(%c)
  }
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%a) outs(%y)
  }
  func.return %y : memref<3xf32>
}

// A thread has an arena of its own.
// CHECK-LABEL: @private(
// CHECK: %shared = loop.alloc at 0 :
// CHECK: %own = loop.alloc at 0 :
func.func @private(%x: memref<3xf32>) {
  %shared = loop.alloc : memref<3xf32>
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%x) outs(%shared)
    loop.parallel (%i) in [2] {
      %own = loop.alloc : memref<3xf32>
      loop.copy ins(%shared) outs(%own)
    }
  }
  func.return
}
